import { mdiAccountCircleOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/account",
    component: lazy(() => import("./Account")),
    nav: { label: "Account", icon: mdiAccountCircleOutline, order: 90 },
  },
];
