import { mdiMapMarkerQuestionOutline } from "@mdi/js";
import { signal } from "@preact/signals";
import { ErrorBoundary, LocationProvider, Route, Router, useLocation } from "preact-iso";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { call, get, user } from "../api/client";
import type { User } from "../api/types";
import { CurrentHome, LiveHome } from "../live/home";
import { Empty, Notice, PageHeader } from "../ui/basics";
import { closeDialog, Dialogs } from "../ui/dialogs";
import { Loaded, useLoad } from "../ui/loading";
import { Toasts } from "../ui/toasts";
import { Navigation } from "./Navigation";
import { listed, type PageEntry } from "./pages";
import { SignIn, wasSignedIn } from "./SignIn";
import "./theme";

const APP_PATHS = /^\/(?!api\/|docs$|openapi\.json$)/;

// Pages load on demand, and an upgrade of the server takes the old ones away.
const pageMissing = signal(false);
addEventListener("vite:preloadError", () => (pageMissing.value = true));

export function App() {
  return (
    <LocationProvider scope={APP_PATHS}>
      {user.value === undefined ? <FindingUser /> : user.value ? <Shell key={user.value.id} /> : <Visiting />}
      <Dialogs />
      <Toasts />
    </LocationProvider>
  );
}

function FindingUser() {
  const asking = useLoad(async () => (user.value = wasSignedIn() ? await get<User>("/auth/me") : null), []);
  return (
    <main class="front-door">
      <Loaded from={asking}>{() => null}</Loaded>
    </main>
  );
}

export async function signOut() {
  await call("POST", "/auth/logout");
  user.value = null;
}

const routeTo = (page: PageEntry) => <Route path={(page.inHome ? "/homes/:homeId" : "") + page.path} component={page.component} />;

/** The address stays as it is, so a deep link opens after the sign-in. */
function Visiting() {
  useLayoutEffect(closeDialog, []);
  const open = listed("pages").filter((page) => page.open);
  return (
    <main class="front-door">
      <p class="brand">
        <img src="/icon.svg" alt="" /> smarthome
      </p>
      <ErrorBoundary>
        <Router>{[...open.map(routeTo), <Route default component={SignIn} />]}</Router>
      </ErrorBoundary>
    </main>
  );
}

/** The home in the address. On other pages it is the last one, so that its links stay at hand. */
function useLiveHome(homeId: string | undefined) {
  const last = useRef(new LiveHome(""));
  const live = useMemo(() => {
    // Someone who lost access to a home may have been let in again since.
    const outdated = homeId !== last.current.id || last.current.link.peek() === "gone";
    if (homeId && outdated) last.current = new LiveHome(homeId);
    return last.current;
  }, [homeId]);
  useEffect(() => (live.id ? live.start() : undefined), [live]);
  return live;
}

function Shell() {
  const { path } = useLocation();
  const main = useRef<HTMLElement>(null);
  const homeId = /^\/homes\/([^/]+)/.exec(path)?.[1];
  const live = useLiveHome(homeId);
  useLayoutEffect(() => closeDialog, [path]);
  const focusPage = () => main.current?.focus({ preventScroll: true });

  const link = homeId ? live.link.value : "live";
  return (
    <CurrentHome.Provider value={live}>
      <div class="shell">
        <button class="skip primary" onClick={focusPage}>
          Skip to the page
        </button>
        <Navigation />
        <main ref={main} tabIndex={-1}>
          {link === "lost" && <Notice>The connection is lost, so what you see may be out of date. Reconnecting…</Notice>}
          {pageMissing.value && (
            <Notice>
              This page could not be loaded.{" "}
              <button class="link" onClick={() => location.reload()}>
                Reload
              </button>
            </Notice>
          )}
          {link === "gone" ? (
            <NotFound />
          ) : homeId && !live.home.value ? (
            <p class="muted">Loading…</p>
          ) : (
            <ErrorBoundary key={homeId}>
              <Router onRouteChange={() => main.current?.contains(document.activeElement) || focusPage()}>
                {[...listed("pages").map(routeTo), <Route default component={NotFound} />]}
              </Router>
            </ErrorBoundary>
          )}
        </main>
      </div>
    </CurrentHome.Provider>
  );
}

export function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <Empty icon={mdiMapMarkerQuestionOutline} title="This is not here">
        <p>It may have been deleted, or you may no longer have access to it.</p>
        <a class="button primary" href="/homes">
          Show my homes
        </a>
      </Empty>
    </>
  );
}
