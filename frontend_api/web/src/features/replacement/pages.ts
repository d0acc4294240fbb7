import { lazy } from "preact-iso";
import type { PageEntry } from "../../shell/pages";

export const pages: PageEntry[] = [];
export const deviceSections = [lazy(() => import("./ReplaceHardware"))];
