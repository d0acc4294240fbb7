import { signal } from "@preact/signals";
import { messageOf } from "../api/client";

const SHOWN_MS = 6000;
const toasts = signal<{ text: string; bad: boolean }[]>([]);

export function toast(text: string, bad = false) {
  const item = { text, bad };
  toasts.value = [...toasts.value.slice(-2), item];
  setTimeout(() => (toasts.value = toasts.value.filter((each) => each !== item)), SHOWN_MS);
}

/** For `.catch`, where an action has no form to show its error in. */
export const complain = (error: unknown) => toast(messageOf(error), true);

export function Toasts() {
  return (
    <div class="toasts" aria-live="polite">
      {toasts.value.map((each) => (
        <p class={each.bad ? "toast bad" : "toast"}>{each.text}</p>
      ))}
    </div>
  );
}
