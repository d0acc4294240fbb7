import { mdiHomeGroup } from "@mdi/js";
import type { PageEntry } from "../../shell/pages";
import { Homes, Start } from "./Homes";

export const pages: PageEntry[] = [
  { path: "/", component: Start },
  { path: "/homes", component: Homes, nav: { label: "All homes", icon: mdiHomeGroup, order: 10 } },
];
