import { mdiSitemapOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

const component = lazy(() => import("./Console"));

export const pages: PageEntry[] = [
  { path: "/console", component, nav: { label: "Console", icon: mdiSitemapOutline, order: 80, operatorOnly: true } },
  { path: "/console/:tab", component },
];
