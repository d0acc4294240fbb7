import { mdiChip } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/fleet/firmware",
    component: lazy(() => import("./Images")),
    nav: { label: "Firmware", icon: mdiChip, order: 2 },
  },
];
