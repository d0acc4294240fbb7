import { mdiAccountMultipleOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/members",
    inHome: true,
    component: lazy(() => import("./Members")),
    nav: { label: "Members", icon: mdiAccountMultipleOutline, order: 50 },
  },
];
