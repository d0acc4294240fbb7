import { ErrorBoundary, lazy, LocationProvider, Route, Router, useLocation } from "preact-iso";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { call, get, type Page, user } from "../api/client";
import type { Home, User } from "../api/types";
import { HomeContext, LiveHome } from "../live/home";
import { closeDialog, Dialogs } from "../ui/dialogs";
import "../ui/doubleClicks";
import { Loaded, OutageIsShown, useLoad } from "../ui/loading";
import { BROWSER_ZONE, pageZone } from "../ui/localTime";
import "../ui/navigationGuard";
import { pageHome } from "../ui/pageHome";
import { Toasts } from "../ui/toasts";
import { isFleetPath, useFleetId } from "./fleet";
import { Navigation } from "./Navigation";
import { fromFeatures, mayOpen, type PageEntry } from "./pages";
import { checkServer, hasNewRelease, isUnreachable, isWaking, pageLoadFailed, watchServer } from "./server";
import { isCutOff, ServerNotice } from "./ServerNotice";
import { wasSignedIn } from "./session";
import { SignIn } from "./SignIn";
import "./theme";
import { ClosedHome, ClosedPage, NotFound } from "./Unavailable";

const APP_PATHS = /^\/(?!api\/|docs$|openapi\.json$)/;
const NO_PATHS = /^$/;

export function App() {
  // The next link then loads the app afresh. That is when nothing is lost, since a draft has had its say.
  const mustReload = (hasNewRelease.value || pageLoadFailed.value) && !isUnreachable.value;
  return (
    <LocationProvider scope={mustReload ? NO_PATHS : APP_PATHS}>
      {user.value === undefined ? <SessionLoader /> : user.value ? <SignedIn key={user.value.id} /> : <SignedOutShell />}
      <Toasts />
    </LocationProvider>
  );
}

const SecondFactorRequired = lazy(() => import("../features/security/Required"));

function SignedIn() {
  if (!user.value?.needs_second_factor) return user.value && <Shell />;
  return (
    <ErrorBoundary>
      <SecondFactorRequired />
    </ErrorBoundary>
  );
}

const Brand = () => (
  <p class="brand">
    <img src="/icon.svg" alt="" /> smarthome
  </p>
);

function SessionLoader() {
  const session = useLoad(async () => (user.value = wasSignedIn() ? await get<User>("/auth/me") : null), [isUnreachable.value]);
  return (
    <main class="auth-layout">
      <Brand />
      {isUnreachable.value ? <ServerNotice /> : <Loaded from={session}>{() => null}</Loaded>}
    </main>
  );
}

export async function signOut() {
  await call("POST", "/auth/logout");
  user.value = null;
}

const pathOf = (page: PageEntry) => (page.inHome ? "/homes/:homeId" : "") + page.path;
const routeTo = (page: PageEntry) => <Route path={pathOf(page)} component={page.component} />;
const routeWithin = (live: LiveHome) => (page: PageEntry) => (mayOpen(page, live) ? routeTo(page) : <Route path={pathOf(page)} component={ClosedPage} page={page} />);

/** The address stays as it is, so a deep link opens after the sign-in. */
function SignedOutShell() {
  useLayoutEffect(closeDialog, []);
  const publicPages = fromFeatures("pages").filter((page) => page.isPublic);
  return (
    <main class="auth-layout">
      <Brand />
      <ServerNotice />
      <ErrorBoundary>
        <Router>{[...publicPages.map(routeTo), <Route default component={SignIn} />]}</Router>
      </ErrorBoundary>
      <Dialogs />
    </main>
  );
}

/** The home in the address. On other pages it is the last one, so that its links stay at hand. */
function useLiveHome(homeId: string | undefined) {
  const last = useRef(new LiveHome(""));
  const live = useMemo(() => {
    // Someone who lost access to a home may have been let in again since.
    const outdated = homeId !== last.current.id || last.current.connection.peek() === "gone";
    if (homeId && outdated) last.current = new LiveHome(homeId);
    return last.current;
  }, [homeId]);
  useEffect(() => (live.id ? live.start() : undefined), [live]);
  // An upgrade ends every socket, so the next snapshot is the time to look for a new release.
  useEffect(() => live.listen(({ type }) => type === "snapshot" && live.snapshots > 1 && checkServer()), [live]);
  return live;
}

/** Tells headers and notes whose page they are on. */
function usePageHome(home: Home | null) {
  const isOneOfMany = !!home && (home.view.staff || home.kind !== "home");
  const mustAsk = !!home && !isOneOfMany;
  const hasOthers = useLoad(async () => mustAsk && (await get<Page<Home>>("/homes?limit=2")).items.length > 1, [mustAsk]).data;
  const name = isOneOfMany || hasOthers ? home?.name : undefined;
  useLayoutEffect(() => {
    pageHome.value = home && { kind: home.kind, name };
    return () => void (pageHome.value = null);
  }, [home?.kind, name]);
}

function Shell() {
  const { path } = useLocation();
  const main = useRef<HTMLElement>(null);
  const isInFleet = isFleetPath(path);
  const fleetId = useFleetId(isInFleet);
  const homeId = isInFleet ? fleetId.data : /^\/homes\/([^/]+)/.exec(path)?.[1];
  const live = useLiveHome(homeId);
  const narrowings = live.narrowings.value;
  useLayoutEffect(() => closeDialog, [path, narrowings]);
  usePageHome(homeId && live.connection.value !== "gone" ? live.home.value : null);
  const zone = (homeId && live.home.value?.timezone) || BROWSER_ZONE;
  useLayoutEffect(() => {
    pageZone.value = zone;
    return () => void (pageZone.value = BROWSER_ZONE);
  }, [zone]);
  const focusPage = () => main.current?.focus({ preventScroll: true });

  const connection = homeId ? live.connection.value : "live";
  const isStale = homeId ? connection === "lost" || connection === "connecting" : isUnreachable.value || isWaking.value;
  const shownHome = homeId ? live : undefined;
  useEffect(() => (homeId ? undefined : watchServer()), [!homeId]);
  return (
    <HomeContext.Provider value={live}>
      <div class="shell">
        <button class="skip-link primary" onClick={focusPage}>
          Skip to the page
        </button>
        <Navigation hasFleet={!!fleetId.data} />
        <main ref={main} tabIndex={-1} class={isStale ? "stale" : undefined}>
          <ServerNotice live={shownHome} />
          <OutageIsShown.Provider value={isCutOff(shownHome)}>
            {connection === "gone" ? (
              <ClosedHome id={live.id} />
            ) : isInFleet && !homeId ? (
              <Loaded from={fleetId}>{() => null}</Loaded>
            ) : homeId && !live.home.value ? (
              <p class="muted">Loading…</p>
            ) : (
              <ErrorBoundary key={homeId && `${homeId} ${narrowings}`}>
                <Router onRouteChange={() => main.current?.contains(document.activeElement) || focusPage()}>
                  {[...fromFeatures("pages").map(routeWithin(live)), <Route default component={NotFound} />]}
                </Router>
              </ErrorBoundary>
            )}
          </OutageIsShown.Provider>
        </main>
      </div>
      <Dialogs />
    </HomeContext.Provider>
  );
}
