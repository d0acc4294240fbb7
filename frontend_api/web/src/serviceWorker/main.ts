// Keeps the few files that open the app, so that it can say when there is no network. It never touches the API.
import { matchPrecache, type PrecacheEntry, precacheAndRoute } from "workbox-precaching";
import { NavigationRoute, registerRoute } from "workbox-routing";
import "./push";

declare const self: ServiceWorkerGlobalScope;
// From vite.serviceWorker.js.
declare const SHELL_PAGE: string;
declare const SHELL_FILES: PrecacheEntry[];

// A phone with one bar of signal neither connects nor fails.
const PAGE_WITHIN_MS = 4000;
const NOT_THE_APP = /^\/(api\/|(docs|mcp|metrics|healthz|readyz)\/?(\?|$)|[^?]*\.\w+(\?|$))/;

/** The server's page comes first, so a reload always brings the newest release. */
async function openApp({ request }: { request: Request }) {
  const fromServer = fetch(request);
  const tooLate = new Promise<undefined>((resolve) => setTimeout(resolve, PAGE_WITHIN_MS));
  const response = await Promise.race([fromServer, tooLate]).catch(() => undefined);
  return response && response.status < 500 ? response : ((await matchPrecache(SHELL_PAGE)) ?? fromServer);
}

precacheAndRoute(SHELL_FILES);
registerRoute(new NavigationRoute(openApp, { denylist: [NOT_THE_APP] }));

// A new worker waits until no tab is open, since the old one serves a new release just as well. With `skipWaiting`,
// a tab's request can stall the handover in Chromium, and the next page that is asked for may never arrive.
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));
