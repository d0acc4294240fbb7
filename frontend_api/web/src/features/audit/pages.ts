import { mdiClipboardTextClockOutline } from "@mdi/js";
import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [
  {
    path: "/audit-log",
    inHome: true,
    alsoInFleet: true,
    component: lazy(() => import("./AuditLog")),
    role: "resident",
    when: ({ view }) => !view.device_ids,
    nav: { label: "Audit log", icon: mdiClipboardTextClockOutline, order: 85 },
  },
];
