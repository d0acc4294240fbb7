import { computed, effect } from "@preact/signals";
import { lazy } from "preact-iso";
import { user } from "../../api/client";
import type { PageEntry } from "../../shell/pages";
import { Stopped } from "./Stopped";

export const pages: PageEntry[] = [];
export const homeSections = [Stopped];
export const accountSections = [lazy(() => import("./ThisPhone"))];

// Only a browser that has had notifications turned on loads any of this.
const userId = computed(() => !user.value?.needs_second_factor && user.value?.id);
effect(() => {
  const id = userId.value;
  if (id && localStorage.getItem("push")) import("./subscription").then((module) => module.renew(id)).catch(() => {});
});
