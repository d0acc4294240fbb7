import { mdiChartBoxOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  { path: "/fleet", component: lazy(() => import("./Overview")), nav: { label: "Overview", icon: mdiChartBoxOutline, order: 0 } },
  { path: "/fleet/units/:serial", component: lazy(() => import("./UnitPage")) },
];

export const deviceSections = [lazy(() => import("./Connections"))];
