import type { PageEntry } from "../../shell/pages";
import { ReplaceHardware } from "./ReplaceHardware";

export const pages: PageEntry[] = [];
export const deviceSections = [ReplaceHardware];
