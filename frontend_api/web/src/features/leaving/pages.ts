import type { PageEntry } from "../../shell/pages";
import { DeleteAccount } from "./DeleteAccount";

export const pages: PageEntry[] = [];
export const accountSections = [DeleteAccount];
