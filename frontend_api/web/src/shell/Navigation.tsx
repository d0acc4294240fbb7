import { mdiDotsHorizontal, mdiFactory } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { user } from "../api/client";
import { useHome } from "../live/home";
import { Icon } from "../ui/basics";
import { isFleetPath } from "./fleet";
import { fromFeatures, mayOpen, type PageEntry } from "./pages";

const MAX_TAB_BAR_LINKS = 4;

type Link = NonNullable<PageEntry["nav"]> & { href: string };

const TO_FLEET: Link = { href: "/fleet", label: "Fleet", icon: mdiFactory, order: 45 };

/** A sidebar on a desktop. On a phone the first links form a tab bar, and the rest are behind "More". */
export function Navigation({ hasFleet }: { hasFleet: boolean }) {
  const live = useHome();
  const { path } = useLocation();
  const [expanded, setExpanded] = useState(false);
  useEffect(() => {
    if (!expanded) return;
    const controller = new AbortController();
    const close = () => setExpanded(false);
    addEventListener("click", (event) => (event.target as Element).closest(".nav-more") || close(), controller);
    addEventListener("keydown", (event) => event.key === "Escape" && close(), controller);
    return () => controller.abort();
  }, [expanded]);

  const home = live.connection.value === "gone" ? null : live.home.value;
  const isFleet = home?.kind === "fleet";
  const linksOf = (ofHome: boolean): Link[] =>
    fromFeatures("pages")
      .filter((page) => mayOpen(page, live) && (isFleetPath(page.path) ? ofHome && isFleet : !!page.inHome === ofHome))
      .flatMap((page): Link[] => (page.nav ? [{ ...page.nav, href: (page.inHome ? live.path : "") + page.path }] : []))
      .concat(hasFleet && !isFleet && !ofHome ? TO_FLEET : [])
      .filter((link) => (!link.operatorOnly || user.value?.operator) && (!link.role || live.hasRole(link.role)))
      .filter((link) => !link.when || (home && link.when(home)))
      .sort((a, b) => a.order - b.order);
  const [main, general] = home ? [linksOf(true), linksOf(false)] : [linksOf(false), []];
  const rest = [main.slice(MAX_TAB_BAR_LINKS), general].filter((group) => group.length);
  // A page without a link of its own belongs to the nearest one above it.
  const current = [...main, ...general].filter((link) => `${path}/`.startsWith(`${link.href}/`)).sort((a, b) => b.href.length - a.href.length)[0];

  const renderLink = (link: Link) => (
    <a key={link.href} class="nav-link" href={link.href} aria-current={link === current ? "page" : undefined}>
      <Icon path={link.icon} />
      {link.label}
      <span class="nav-badge">{link.badge && <link.badge />}</span>
    </a>
  );
  return (
    <nav class="navigation" aria-label="Main">
      <a class="brand" href="/">
        <img src="/icon.svg" alt="" /> smarthome
      </a>
      {home && <p class="nav-title">{home.name}</p>}
      <div class="nav-links nav-first">{main.slice(0, MAX_TAB_BAR_LINKS).map(renderLink)}</div>
      {rest.length > 0 && (
        <button class="nav-link nav-more" aria-expanded={expanded} onClick={() => setExpanded(!expanded)}>
          <Icon path={mdiDotsHorizontal} />
          More
        </button>
      )}
      <div class="nav-rest">
        {rest.map((group) => (
          <div class="nav-links">{group.map(renderLink)}</div>
        ))}
      </div>
    </nav>
  );
}
