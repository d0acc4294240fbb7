import { computed, effect, signal } from "@preact/signals";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(prefersDark.matches);
prefersDark.onchange = () => (systemIsDark.value = prefersDark.matches);

export const theme = signal(localStorage.getItem("theme") ?? "system");
/** For what CSS cannot repaint, such as a canvas. */
export const isDark = computed(() => (theme.value === "system" ? systemIsDark.value : theme.value === "dark"));

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem("theme", theme.value);
});

// An installed app's title bar, in the colour of `--page`.
effect(() => document.querySelector("[name=theme-color]")?.setAttribute("content", isDark.value ? "#0f1416" : "#f5f6f4"));
