/**
 * Installs the service worker, and may be called again. It gives nothing where there can be none: without HTTPS,
 * with a certificate that the browser does not trust, or in some private windows.
 */
export async function registerServiceWorker(): Promise<ServiceWorkerRegistration | undefined> {
  return import.meta.env.PROD ? navigator.serviceWorker?.register("/sw.js").catch(() => undefined) : undefined;
}
