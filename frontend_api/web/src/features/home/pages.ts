import { mdiViewDashboardOutline } from "@mdi/js";
import type { PageEntry } from "../../shell/pages";
import { HomeView } from "./HomeView";

export const pages: PageEntry[] = [
  { path: "", inHome: true, component: HomeView, nav: { label: "Home", icon: mdiViewDashboardOutline, order: 0 } },
];
