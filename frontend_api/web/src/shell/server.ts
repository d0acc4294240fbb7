// Whether the server is there, and whether it still has the release that this tab runs. Its page answers both.
import { signal } from "@preact/signals";
import { resumptions } from "../api/client";

const ANSWER_WITHIN_MS = 5000;
const RETRY_AFTER_MS = 3000;
const CHECK_EVERY_MS = 15_000;
// As Chrome and Firefox, Safari, and Vite itself word it.
const LOAD_FAILURE = /imported module|module script|preload CSS/;

export const isUnreachable = signal(false);
/** The tab was out of sight for a while, and has not heard from the server since. */
export const isWaking = signal(false);
export const hasNewRelease = signal(false);
/** Pages load on demand, which fails without a network, or after an upgrade has taken them away. */
export const pageLoadFailed = signal(false);

let timer: number | undefined;
let latest = 0;
let hiddenAt = Date.now();

const isLoaded = (file: string) => document.querySelector(`[src="${file}"],[href="${file}"]`);

export async function checkServer() {
  const own = ++latest;
  clearTimeout(timer);
  const page = await fetch("/", { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (own !== latest) return;
  if (page !== null && (isUnreachable.value || isWaking.value)) resumptions.value++;
  isUnreachable.value = page === null;
  isWaking.value = false;
  if (page === null) timer = setTimeout(checkServer, RETRY_AFTER_MS);
  // It stays set: during a rolling upgrade, the next answer may come from a replica that is still old.
  else if (page.match(/\/assets\/[^"]+/g)?.some((file) => !isLoaded(file))) hasNewRelease.value = true;
}

/** For a page that has no socket to tell it of an outage or an upgrade. Returns the function that stops it. */
export function watchServer() {
  const interval = setInterval(() => document.hidden || checkServer(), CHECK_EVERY_MS);
  return () => clearInterval(interval);
}

addEventListener("vite:preloadError", ({ payload }) => {
  // Vite also reports what is thrown in the `then` of an import that worked.
  if (!LOAD_FAILURE.test(payload?.message)) return;
  pageLoadFailed.value = true;
  void checkServer();
});
addEventListener("online", checkServer);
addEventListener("offline", checkServer);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return void (hiddenAt = Date.now());
  if (Date.now() - hiddenAt > CHECK_EVERY_MS) isWaking.value = true;
  void checkServer();
});
// The service worker may have opened its own copy of the app.
if (navigator.serviceWorker?.controller) void checkServer();
