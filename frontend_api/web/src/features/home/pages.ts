import { mdiViewDashboardOutline } from "@mdi/js";
import { h } from "preact";
import { lazy } from "preact-iso";
import { useHome } from "../../live/home";
import type { PageEntry } from "../../shell/pages";
import { HomeView } from "./HomeView";

const LABELS = { home: "Home", building: "Shared spaces", template: "Slots", fleet: "Test line" };

const Line = lazy(() => import("../fleet/Line"));
const Devices = () => h(useHome().home.value!.kind === "fleet" ? Line : HomeView, {});

export const pages: PageEntry[] = Object.entries(LABELS).map(([kind, label]) => ({
  path: "",
  inHome: true,
  alsoInFleet: true,
  component: Devices,
  nav: { label, icon: mdiViewDashboardOutline, order: kind === "fleet" ? 4 : 0, when: (home) => home.kind === kind },
}));
