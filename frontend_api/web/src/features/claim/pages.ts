import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [{ path: "/claim", isPublic: true, component: lazy(() => import("./Claim")) }];
