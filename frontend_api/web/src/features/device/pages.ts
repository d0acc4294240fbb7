import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  { path: "/devices/:deviceId", inHome: true, alsoInFleet: true, component: lazy(() => import("./DevicePage")) },
];
