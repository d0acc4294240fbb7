// What tiles show of commands. It comes from the server, so every tab shows the same, also after a reload.
import { type Signal, signal } from "@preact/signals";
import { call, errorMessage, get, isOutcomeUnknown, isTransient, newIdempotencyKey, user } from "../api/client";
import type { Command, Device, State, Value } from "../api/types";
import { toast } from "../ui/toasts";
import type { LiveHome } from "./home";

const POLL_INTERVAL_MS = 3000;
const SHOW_CONFIRMED_MS = 2500;
const SHOW_FAILURE_MS = 10 * 60_000;

interface Ending {
  failure?: string;
  isUnknown?: boolean;
}

export interface CommandProgress {
  /** What this tab has asked for, and the server has not stored yet. */
  sending: State;
  /** Oldest first. */
  open: Command[];
  /** How the latest command ended. It is shown for a while. */
  ended?: Ending;
}

const progressByDevice = new Map<string, Signal<CommandProgress>>();
const latestSendIds = new Map<string, symbol>();
const latestPosts = new Map<string, Promise<unknown>>();

export function progressOf(deviceId: string): Signal<CommandProgress> {
  if (!progressByDevice.has(deviceId)) progressByDevice.set(deviceId, signal({ sending: {}, open: [] }));
  return progressByDevice.get(deviceId)!;
}

/** What is wanted and not confirmed yet. */
export const pendingValues = ({ open, sending }: CommandProgress): State => Object.assign({}, ...open.map((each) => each.set), sending);

const isOpen = (command: Command) => command.status === "queued" || command.status === "sent";
const hasFailed = (command: Command) => ["refused", "expired", "unconfirmed"].includes(command.status);

function update(deviceId: string, changes: Partial<CommandProgress>) {
  const progress = progressOf(deviceId);
  progress.value = { ...progress.peek(), ...changes };
}

/** From a snapshot, which replaces all that was known of the home's open commands. */
export function resetCommands(live: LiveHome, commands: Command[]) {
  for (const id of live.devices.peek().keys()) if (progressOf(id).peek().open.length) update(id, { open: [] });
  for (const command of commands) trackCommand(live, command);
}

export function trackCommand(live: LiveHome, command: Command) {
  const { device_id: id, status, set } = command;
  const others = progressOf(id).peek().open.filter((each) => each.id !== command.id);
  if (isOpen(command)) return update(id, { open: [...others, command].sort((a, b) => a.seq - b.seq), ended: undefined });
  update(id, { open: others });
  if (status === "confirmed") showEnding(live, id, set, {});
  else if (hasFailed(command) && !others.length) showEnding(live, id, set, { failure: command.reason ?? status, isUnknown: status === "unconfirmed" });
}

function showEnding(live: LiveHome, deviceId: string, set: State, ended: Ending) {
  const device = live.devices.peek().get(deviceId);
  const before = device?.peek().state ?? {};
  const keys = Object.keys(set);
  // The answer was lost, and the device has reported the value anyway.
  if (ended.isUnknown && keys.every((key) => before[key] === set[key])) return update(deviceId, { ended: undefined });
  update(deviceId, { ended });
  const dismiss = () => progressOf(deviceId).peek().ended === ended && update(deviceId, { ended: undefined });
  // Once the value changes, by a late answer or by hand, a failure would only hide the new state.
  const stop = ended.failure ? device?.subscribe(({ state }) => keys.some((key) => state[key] !== before[key]) && dismiss()) : undefined;
  setTimeout(() => (stop?.(), dismiss()), ended.failure ? SHOW_FAILURE_MS : SHOW_CONFIRMED_MS);
}

/** Shows as pending until it ends. If it fails, the reason stays beside the control. */
export async function sendCommand(live: LiveHome, device: Device, key: string, value: Value) {
  const sendId = Symbol();
  const isLatest = () => latestSendIds.get(`${device.id} ${key}`) === sendId;
  latestSendIds.set(`${device.id} ${key}`, sendId);
  update(device.id, { sending: { ...progressOf(device.id).peek().sending, [key]: value }, ended: undefined });
  function stopSending() {
    const { [key]: _, ...sending } = progressOf(device.id).peek().sending;
    if (isLatest()) update(device.id, { sending });
  }

  // The socket may tell of the command before the response does, or in place of a lost one.
  const heard = new Map<string, Command>();
  let wake = () => {};
  const stop = live.listen((message) => {
    if (message.type !== "command") return;
    const { command } = message;
    if (command.device_id !== device.id || command.cause.id !== user.peek()?.id || command.set[key] !== value) return;
    heard.set(command.id, command);
    stopSending();
    if (!isOpen(command)) wake();
  });
  try {
    let command = await postInOrder(device, { [key]: value });
    if (!heard.has(command.id)) trackCommand(live, command);
    stopSending();
    while (isOpen((command = heard.get(command.id) ?? command))) {
      await new Promise<void>((resolve) => setTimeout((wake = resolve), POLL_INTERVAL_MS));
      if (!isOpen(heard.get(command.id) ?? command)) continue;
      const polled = await pollCommand(command);
      if (!isOpen(polled)) (heard.set(polled.id, polled), trackCommand(live, polled));
    }
    if (isLatest() && hasFailed(command) && progressOf(device.id).peek().ended?.failure) toast(`${device.name}: ${command.reason}`, true);
  } catch (error) {
    stopSending();
    const isUnknown = isOutcomeUnknown(error);
    if (!isLatest() || (isUnknown && heard.size)) return;
    showEnding(live, device.id, { [key]: value }, { failure: errorMessage(error), isUnknown });
    toast(`${device.name}: ${errorMessage(error)}`, true);
  } finally {
    stop();
  }
}

/** One at a time for a device, or the retry of an earlier command could undo a later one. */
function postInOrder(device: Device, set: State): Promise<Command> {
  // A new key each time: the device may have been switched back since the last try.
  const post = () => call<Command>("POST", `/devices/${device.id}/commands`, { set }, newIdempotencyKey());
  const posted = (latestPosts.get(device.id) ?? Promise.resolve()).then(post, post);
  latestPosts.set(device.id, posted);
  return posted;
}

/** The command is stored, so losing the connection is no reason to call it failed. */
async function pollCommand(command: Command): Promise<Command> {
  try {
    return await get<Command>(`/commands/${command.id}`);
  } catch (error) {
    if (isTransient(error)) return command;
    throw error;
  }
}
