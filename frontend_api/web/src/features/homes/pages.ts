import { mdiHomeGroup } from "@mdi/js";
import type { PageEntry } from "../../shell/pages";
import { Homes, StartRedirect } from "./Homes";

export const pages: PageEntry[] = [
  { path: "/", component: StartRedirect },
  { path: "/homes", component: Homes, nav: { label: "All homes", icon: mdiHomeGroup, order: 10 } },
];
