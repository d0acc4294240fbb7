import { mdiMapMarkerQuestionOutline } from "@mdi/js";
import { ErrorBoundary, LocationProvider, Route, Router, useLocation } from "preact-iso";
import { useEffect, useMemo } from "preact/hooks";
import { call, get, user } from "../api/client";
import type { User } from "../api/types";
import { CurrentHome, LiveHome } from "../live/home";
import { Empty, Icon, Notice } from "../ui/basics";
import { closeDialog, Dialogs } from "../ui/dialogs";
import { Loaded, useLoad } from "../ui/loading";
import { Toasts } from "../ui/toasts";
import { PAGES, type PageEntry } from "./pages";
import { SignIn, wasSignedIn } from "./SignIn";
import "./theme";

const APP_PATHS = /^\/(?!api\/|docs$|openapi\.json$)/;

export function App() {
  return (
    <LocationProvider scope={APP_PATHS}>
      {user.value === undefined ? <FindingUser /> : user.value ? <Shell /> : <SignIn />}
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

function Shell() {
  const { path } = useLocation();
  const homeId = /^\/homes\/([\w-]+)/.exec(path)?.[1] ?? "";
  const live = useMemo(() => new LiveHome(homeId), [homeId]);
  useEffect(() => {
    if (homeId) live.start();
    return () => live.stop();
  }, [live]);
  useEffect(() => closeDialog, [path]);

  const link = homeId ? live.link.value : "live";
  const home = link === "gone" ? null : live.home.value;
  const routes = PAGES.map((page) => (
    <Route path={(page.inHome ? "/homes/:homeId" : "") + page.path} component={page.component} />
  ));
  return (
    <CurrentHome.Provider value={live}>
      <div class="shell">
        <nav aria-label="Main">
          <a class="brand" href="/homes">
            <img src="/icon.svg" alt="" /> smarthome
          </a>
          {home && (
            <div class="home-links">
              <p class="nav-title">{home.name}</p>
              {PAGES.map((page) => page.inHome && <NavLink page={page} href={live.path + page.path} />)}
            </div>
          )}
          <div class="general-links">{PAGES.map((page) => !page.inHome && <NavLink page={page} href={page.path} />)}</div>
        </nav>
        <main>
          {link === "lost" && <Notice>The connection is lost, so what you see may be out of date. Reconnecting…</Notice>}
          {link === "gone" ? (
            <NotFound />
          ) : homeId && !home ? (
            <p class="muted">Loading…</p>
          ) : (
            <ErrorBoundary key={homeId}>
              <Router>{[...routes, <Route default component={NotFound} />]}</Router>
            </ErrorBoundary>
          )}
        </main>
      </div>
    </CurrentHome.Provider>
  );
}

function NavLink({ page: { nav }, href }: { page: PageEntry; href: string }) {
  const { path } = useLocation();
  if (!nav || (nav.operatorOnly && !user.value?.operator)) return null;
  return (
    <a href={href} aria-current={path === href ? "page" : undefined} title={nav.label}>
      <Icon path={nav.icon} />
      <span>{nav.label}</span>
    </a>
  );
}

export function NotFound() {
  return (
    <Empty icon={mdiMapMarkerQuestionOutline} title="This is not here">
      <p>It may have been deleted, or you may no longer have access to it.</p>
      <a class="button primary" href="/homes">
        Show my homes
      </a>
    </Empty>
  );
}
