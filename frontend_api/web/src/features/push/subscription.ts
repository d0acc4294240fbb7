// This browser's subscription is in two places: at its push service, and on our server, where it ends with a sign-out.
import { signal } from "@preact/signals";
import { call, errorMessage, get, getAll } from "../../api/client";
import type { Home, Schemas } from "../../api/types";
import { registerServiceWorker } from "../../shell/serviceWorker";
import { toast } from "../../ui/toasts";
import { setStopped } from "./Stopped";
import { BLOCKED, NO_WORKER, obstacle } from "./support";

export type Subscription = Schemas["PushSubscription"];
export type Choices = Pick<Subscription, "name" | "home_ids" | "min_priority">;
type Setup = Schemas["PushSetup"];

/** What the browser keeps, so that it can subscribe again in the same person's next session. */
interface Saved extends Setup {
  userId: string;
  endpoint: string;
  choices: Choices;
}

export const SUBSCRIPTIONS = "/push/subscriptions";
const STORAGE_KEY = "push";
const SUBSCRIBE_WITHIN_MS = 20_000;
const NO_SERVICE = "This browser could not reach its push service. It needs the internet, and some browsers have push messages turned off in their settings.";

/** Counts the changes that `renew` made, for a page that lists subscriptions. */
export const renewals = signal(0);

const save = (saved: Saved) => localStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
const choicesOf = ({ name, home_ids, min_priority }: Subscription): Choices => ({ name, home_ids, min_priority });
const atService = async () => (await navigator.serviceWorker?.getRegistration())?.pushManager?.getSubscription();

export async function loadPhones() {
  const [setup, all] = await Promise.all([get<Setup>("/push"), getAll<Subscription>(SUBSCRIPTIONS)]);
  return { setup, all, own: all.find((each) => each.session_id === setup.session_id) };
}

/** All that a subscription can name. */
export const loadHomes = async () => (await Promise.all(["building", "home", "fleet"].map((kind) => getAll<Home>("/homes", { kind })))).flat();

/** Call it straight from a press: a browser asks for the permission only then. */
export async function turnOn(userId: string, choices: Choices) {
  const permission = await Notification.requestPermission();
  if (permission !== "granted") throw new Error(permission === "denied" ? BLOCKED : "The browser needs your permission. Try again, and choose Allow.");
  await forget(); // An earlier address may be one that the push service has dropped.
  await subscribe(userId, await get<Setup>("/push"), choices);
}

async function subscribe(userId: string, setup: Setup, choices: Choices) {
  if (!(await registerServiceWorker())) throw new Error(NO_WORKER);
  const subscribing = navigator.serviceWorker.ready.then(({ pushManager }) => pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: setup.public_key }));
  // Without its push service, a browser may never answer.
  const tooLate = new Promise<undefined>((resolve) => setTimeout(resolve, SUBSCRIBE_WITHIN_MS));
  const made = await Promise.race([subscribing, tooLate]).catch(() => undefined);
  if (!made) throw new Error(NO_SERVICE);
  const { endpoint, keys } = made.toJSON();
  const stored = await call<Subscription>("POST", SUBSCRIPTIONS, { endpoint, keys, ...choices });
  save({ ...setup, userId, endpoint: made.endpoint, choices });
  setStopped(userId, false);
  return stored;
}

export function remember(changed: Subscription) {
  const saved = recall();
  if (saved?.session_id === changed.session_id) save({ ...saved, choices: choicesOf(changed) });
}

const recall = (): Saved | null => JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "null");

/** The browser's half of turning it off. */
export async function forget() {
  localStorage.removeItem(STORAGE_KEY);
  await atService().then((made) => made?.unsubscribe()).catch(() => {});
}

/** When the app opens or someone signs in: mend what can be mended, and say so if notifications have stopped. */
export const renew = (userId: string) => navigator.locks.request(STORAGE_KEY, () => renewAlone(userId));

async function renewAlone(userId: string) {
  const saved = recall();
  if (!saved) return;
  if (saved.userId !== userId) {
    setStopped(saved.userId, true);
    return forget();
  }
  const [{ setup, all, own }, made] = await Promise.all([loadPhones(), atService()]);
  if (own && made?.endpoint === saved.endpoint && !obstacle()) return remember(own);
  // One whose session has expired is still there.
  const known = own ?? all.find((each) => each.session_id === saved.session_id);
  const hasNewKey = setup.public_key !== saved.public_key;
  const wasDropped = !own && !hasNewKey && setup.session_id === saved.session_id;
  const choices = known ? choicesOf(known) : saved.choices;
  const open = new Set((await loadHomes()).map((home) => home.id));
  const home_ids = choices.home_ids.filter((id) => open.has(id));
  if (wasDropped || obstacle() || Notification.permission !== "granted" || !home_ids.length) {
    if (known) await call("DELETE", `${SUBSCRIPTIONS}/${known.id}`);
    await forget();
    setStopped(userId, true);
    toast("This phone no longer gets notifications. You can turn them on under Account.", true);
  } else {
    try {
      if (hasNewKey) await made?.unsubscribe();
      const { id } = await subscribe(userId, setup, { ...choices, home_ids });
      if (!known) toast("This phone gets notifications again.");
      else if (!own && known.id !== id) await call("DELETE", `${SUBSCRIPTIONS}/${known.id}`);
    } catch (error) {
      // Nothing is forgotten, so the next opening tries again.
      toast(`This phone may get no notifications. ${errorMessage(error)}`, true);
    }
  }
  renewals.value++;
}
