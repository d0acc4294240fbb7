import { mdiPackageVariantClosed } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  { path: "/fleet/batches", component: lazy(() => import("./Batches")), nav: { label: "Batches", icon: mdiPackageVariantClosed, order: 1 } },
  { path: "/fleet/batches/:batchId", component: lazy(() => import("./BatchPage")) },
];
