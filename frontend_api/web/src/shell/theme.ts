import { effect, signal } from "@preact/signals";

export const theme = signal(localStorage.getItem("theme") ?? "system");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  localStorage.setItem("theme", theme.value);
});
