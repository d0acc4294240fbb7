import { signal } from "@preact/signals";
import { errorMessage } from "../api/client";

const TOAST_DURATION_MS = 6000;
const toasts = signal<{ text: string; isError: boolean }[]>([]);

export function toast(text: string, isError = false) {
  const item = { text, isError };
  toasts.value = [...toasts.value.slice(-2), item];
  setTimeout(() => (toasts.value = toasts.value.filter((each) => each !== item)), TOAST_DURATION_MS);
}

/** For `.catch`, where an action has no form to show its error in. */
export const toastError = (error: unknown) => toast(errorMessage(error), true);

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {toasts.value.map((each) => (
        <p class={each.isError ? "toast bad" : "toast"}>{each.text}</p>
      ))}
    </div>
  );
}
