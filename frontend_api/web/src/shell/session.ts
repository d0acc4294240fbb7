// A browser's tabs share one cookie, so each follows a sign-in or a sign-out in another.
import { effect } from "@preact/signals";
import { refreshUser, user } from "../api/client";
import type { User } from "../api/types";
import { toast } from "../ui/toasts";

// Scripts cannot see the session cookie. This hint spares a visitor a request that must fail.
export const wasSignedIn = () => localStorage.getItem("signed-in") === "true";

const otherTabs = new BroadcastChannel("session");
// The news may be old by now, so the server is asked.
otherTabs.onmessage = ({ data: id }) => id !== (user.value?.id ?? null) && refreshUser();

let previous: User | null = null;
effect(() => {
  const current = user.value;
  if (current === undefined) return;
  localStorage.setItem("signed-in", String(current !== null));
  otherTabs.postMessage(current?.id ?? null);
  if (previous && current && previous.id !== current.id) queueMicrotask(() => toast(`You are now signed in as ${current.name}, who signed in from another tab.`));
  previous = current;
});
