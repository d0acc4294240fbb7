// Shows the server's push messages, and acts on a tap.
declare const self: ServiceWorkerGlobalScope;

/** As `backend_worker/notifications/push/messages.py` writes it. */
interface Message {
  title: string;
  message: string;
  priority: "low" | "normal" | "high" | "urgent";
  tag: string;
  ts: number;
  path: string;
  device_path?: string;
  acknowledge?: { alert_id: string; user_id: string };
}

const REQUEST_TIMEOUT_MS = 10_000;
const REFUSALS = [401, 403, 404, 409];

async function api(path: string, body?: object, headers?: Record<string, string>) {
  const response = await fetch(`/api/v1${path}`, {
    method: body ? "POST" : "GET",
    headers: { "X-Requested-With": "app", "Content-Type": "application/json", ...headers },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`, { cause: response.status });
  return response.json();
}

function show(message: Message, note = "") {
  const options = {
    body: note + message.message,
    // A reminder or an all-clear takes the place of its alert, and a reminder rings again.
    tag: message.tag,
    renotify: message.priority !== "low",
    silent: message.priority === "low",
    requireInteraction: message.priority === "urgent",
    timestamp: Math.round(message.ts * 1000),
    icon: "/icon-192.png",
    badge: "/badge.png",
    actions: [...(message.acknowledge ? [{ action: "acknowledge", title: "Acknowledge" }] : []), ...(message.device_path ? [{ action: "device", title: "Show device" }] : [])],
    data: message,
  };
  return self.registration.showNotification(message.title, options);
}

/** If that fails the notification comes back, so nobody believes that the reminders have ended. */
async function acknowledge(message: Message) {
  const { alert_id, user_id } = message.acknowledge!;
  try {
    await api(`/alerts/${alert_id}/acknowledgement`, {}, { "X-Expected-User": user_id });
  } catch (error) {
    if (REFUSALS.includes((error as Error).cause as number)) await show({ ...message, acknowledge: undefined }, "Could not acknowledge it from here. Tap to open the app.\n");
    else await show(message, "Could not acknowledge it. Try again, or tap to open the app.\n");
  }
}

/** A tab that shows another page is left alone: it may hold a draft. */
async function open(path: string) {
  const url = new URL(path, self.location.origin).href;
  const tabs = await self.clients.matchAll({ type: "window" });
  await (tabs.find((tab) => tab.url === url)?.focus() ?? self.clients.openWindow(url));
}

/** The push service has given this browser a new address. If this fails, the app does it when it is next opened. */
async function resubscribe() {
  const [setup, { items }] = await Promise.all([api("/push"), api("/push/subscriptions")]);
  const own = items.find((each: { session_id: string }) => each.session_id === setup.session_id);
  if (!own) return;
  const { endpoint, keys } = (await self.registration.pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: setup.public_key })).toJSON();
  await api("/push/subscriptions", { endpoint, keys, name: own.name, home_ids: own.home_ids, min_priority: own.min_priority });
}

self.addEventListener("push", (event) => event.data && event.waitUntil(show(event.data.json())));
self.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(resubscribe()));
self.addEventListener("notificationclick", (event) => {
  const message: Message = event.notification.data;
  event.notification.close();
  event.waitUntil(event.action === "acknowledge" ? acknowledge(message) : open((event.action === "device" && message.device_path) || message.path));
});

export {};
