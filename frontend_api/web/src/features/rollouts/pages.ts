import { mdiRocketLaunchOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  { path: "/fleet/rollouts", component: lazy(() => import("./Rollouts")), nav: { label: "Roll-outs", icon: mdiRocketLaunchOutline, order: 3 } },
  { path: "/fleet/rollouts/new", component: lazy(() => import("./NewRollout")) },
  { path: "/fleet/rollouts/:rolloutId", component: lazy(() => import("./RolloutPage")) },
];

export const deviceSections = [lazy(() => import("./DeviceFirmware"))];
