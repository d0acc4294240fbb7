// Holds up links, the back button and reloads. It listens from the start, so that it hears before the router.

interface Guard {
  isChanged: () => boolean;
  ask: (leave: () => void) => void;
}

let active: (Guard & { url: string }) | undefined;

/** Returns the function that lifts the guard. */
export function guardNavigation(guard: Guard) {
  const own = (active = { ...guard, url: location.href });
  const warn = (event: Event) => guard.isChanged() && event.preventDefault();
  addEventListener("beforeunload", warn);
  return () => {
    removeEventListener("beforeunload", warn);
    if (active === own) active = undefined;
  };
}

function holdLink(event: MouseEvent) {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || link?.target || link?.hasAttribute("download");
  if (!link || opensElsewhere || link.href === location.href || !active?.isChanged()) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  active.ask(() => (link.isConnected ? link.click() : location.assign(link.href)));
}

function holdHistory(event: PopStateEvent) {
  if (location.href === active?.url || !active?.isChanged()) return;
  event.stopImmediatePropagation();
  // The step cannot be cancelled, so it is undone. Its target is then one step back, whichever way it went.
  history.pushState(null, "", active.url);
  active.ask(() => history.back());
}

addEventListener("click", holdLink, true);
addEventListener("popstate", holdHistory);
