import { mdiCogOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/settings",
    inHome: true,
    alsoInFleet: true,
    component: lazy(() => import("./Settings")),
    nav: { label: "Settings", icon: mdiCogOutline, order: 90, role: "resident" },
  },
];
