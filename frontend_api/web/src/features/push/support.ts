export const BLOCKED = "Notifications are blocked for this app. Allow them in the settings of the browser or the phone, and come back.";
export const NO_WORKER = "This browser will not run the app in the background. That happens in a private window, and with a certificate that this phone does not trust.";

// An iPad says that it is a Mac.
const isIos = () => /iPhone|iPad/.test(navigator.userAgent) || (/Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 1);

/** Why this browser can get no notifications, if that is known before trying. */
export function obstacle(): string | undefined {
  if (!isSecureContext) return "Notifications need HTTPS, and this page was opened without it. Whoever runs this server can turn it on: see “On the phone” in its manual.";
  if (!("serviceWorker" in navigator && "PushManager" in window && "Notification" in window)) {
    if (!isIos()) return "This browser cannot get notifications, or not in a private window.";
    if (matchMedia("(display-mode: standalone)").matches) return "Notifications need iOS 16.4 or later.";
    return "On an iPhone or iPad, only the installed app gets notifications. Choose Share, then Add to Home Screen, and open the app from there.";
  }
  return Notification.permission === "denied" ? BLOCKED : undefined;
}

/** A first name for this phone, by which its owner tells it from their others. */
export const phoneName = () => (isIos() ? (/iPhone/.test(navigator.userAgent) ? "iPhone" : "iPad") : /Android/.test(navigator.userAgent) ? "Android phone" : "Computer");
