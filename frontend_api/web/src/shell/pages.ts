import type { ComponentType } from "preact";
import type { Device, Home } from "../api/types";
import type { LiveHome } from "../live/home";

/** What a feature's `pages.ts` lists. Nothing else keeps a list of pages. */
export interface PageEntry {
  /** With `inHome`, the part after `/homes/ID`. Under `/fleet`, the live home is the maker's fleet. */
  path: string;
  inHome?: boolean;
  /** A fleet has only those pages of a home that say so. */
  alsoInFleet?: boolean;
  /** Also shown to someone who is not signed in. */
  isPublic?: boolean;
  component: ComponentType<any>;
  /** Whether it is open to this person, in this home. If not it has no link, and its address says why. */
  when?: (home: Home) => boolean;
  /** The least role to which it is open. */
  role?: Home["role"];
  nav?: {
    label: string;
    icon: string;
    order: number;
    operatorOnly?: boolean;
    /** The least role in the home that sees the link. */
    role?: Home["role"];
    /** Whether the link makes sense in this home. The page stays open without it. */
    when?: (home: Home) => boolean;
    badge?: ComponentType;
  };
}

export const isLackedByFleet = (page: PageEntry, home: Home | null) => home?.kind === "fleet" && !!page.inHome && !page.alsoInFleet;

export function mayOpen(page: PageEntry, live: LiveHome) {
  const { when, role } = page;
  const home = live.home.value;
  return !isLackedByFleet(page, home) && (!role || live.hasRole(role)) && (!when || (!!home && when(home)));
}

/** A feature may also add sections to the pages of others. */
interface Feature {
  pages: PageEntry[];
  homeSections?: ComponentType[];
  buildingSections?: ComponentType[];
  deviceSections?: ComponentType<{ device: Device }>[];
  accountSections?: ComponentType[];
}

const features = import.meta.glob<Feature>("../features/*/pages.ts", { eager: true });

// A function, because features import this module too: at load time they may not have run yet.
export function fromFeatures<Kind extends keyof Feature>(kind: Kind) {
  return Object.values(features).flatMap((feature): unknown[] => feature[kind] ?? []) as NonNullable<Feature[Kind]>;
}
