import type { ComponentType } from "preact";

/** What a feature's `pages.ts` lists. Nothing else keeps a list of pages. */
export interface PageEntry {
  /** With `inHome`, the part after `/homes/ID`. */
  path: string;
  inHome?: boolean;
  component: ComponentType<any>;
  nav?: { label: string; icon: string; order: number; operatorOnly?: boolean };
}

const features = import.meta.glob<PageEntry[]>("../features/*/pages.ts", { eager: true, import: "pages" });

export const PAGES = Object.values(features)
  .flat()
  .sort((a, b) => (a.nav?.order ?? 0) - (b.nav?.order ?? 0));
