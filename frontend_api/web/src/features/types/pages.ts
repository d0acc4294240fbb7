import { mdiShapeOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

const Editor = lazy(() => import("./Editor"));

export const pages: PageEntry[] = [
  {
    path: "/device-types",
    component: lazy(() => import("./Types")),
    nav: { label: "Device types", icon: mdiShapeOutline, order: 40 },
  },
  { path: "/new-device-type", component: Editor },
  { path: "/device-types/:typeKey", component: Editor },
];
