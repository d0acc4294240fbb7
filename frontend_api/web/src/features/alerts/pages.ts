import { mdiAlertOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/alerts",
    inHome: true,
    alsoInFleet: true,
    component: lazy(() => import("./Alerts")),
    when: ({ kind }) => kind !== "template",
    nav: { label: "Alerts", icon: mdiAlertOutline, order: 45 },
  },
];

export const deviceSections = [lazy(() => import("./AlertSettings"))];
