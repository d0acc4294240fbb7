import { type Signal, signal } from "@preact/signals";
import { call, errorMessage, get, isOutcomeUnknown, isTransient, newIdempotencyKey } from "../api/client";
import type { Command, Device, State, Value } from "../api/types";
import { toast } from "../ui/toasts";
import type { LiveHome } from "./home";

const POLL_INTERVAL_MS = 3000;
const SHOW_CONFIRMED_MS = 2500;
const SHOW_FAILURE_MS = 5 * 60_000;

export interface CommandProgress {
  /** What was asked for and is not confirmed yet. */
  pending: State;
  /** How the latest command ended. It is shown for a while. */
  ended?: { failure?: string; isUnknown?: boolean };
}

const progressByDevice = new Map<string, Signal<CommandProgress>>();
const latestSendIds = new Map<string, symbol>();
const latestPosts = new Map<string, Promise<unknown>>();

export function progressOf(deviceId: string): Signal<CommandProgress> {
  if (!progressByDevice.has(deviceId)) progressByDevice.set(deviceId, signal({ pending: {} }));
  return progressByDevice.get(deviceId)!;
}

const isPending = (command: Command) => command.status === "queued" || command.status === "sent";

/** Shows as pending until it ends. If it fails, the reason stays beside the control. */
export async function sendCommand(live: LiveHome, device: Device, key: string, value: Value) {
  const progress = progressOf(device.id);
  const sendId = Symbol();
  latestSendIds.set(`${device.id} ${key}`, sendId);
  progress.value = { pending: { ...progress.value.pending, [key]: value } };
  let failure: string | undefined;
  let isUnknown = false;
  try {
    const command = await sendAndWait(live, device, { [key]: value });
    if (command.status !== "confirmed") failure = command.reason ?? command.status;
  } catch (error) {
    failure = errorMessage(error);
    isUnknown = isOutcomeUnknown(error);
  }
  if (latestSendIds.get(`${device.id} ${key}`) !== sendId) return;
  const { [key]: _, ...pending } = progress.value.pending;
  const ended = { failure, isUnknown };
  progress.value = { pending, ended };
  const dismiss = () => progress.peek().ended === ended && (progress.value = { pending: progress.peek().pending });
  if (!failure) return void setTimeout(dismiss, SHOW_CONFIRMED_MS);

  toast(`${device.name}: ${failure}`, true);
  // Once the value changes, by a late answer or by hand, the failure would only hide the new state.
  const deviceSignal = live.devices.value.get(device.id);
  const valueAtFailure = deviceSignal?.value.state[key];
  const stop = deviceSignal?.subscribe(({ state }) => state[key] !== valueAtFailure && dismiss());
  setTimeout(() => (stop?.(), dismiss()), SHOW_FAILURE_MS);
}

/** The live socket brings the outcome after the new state, so the control never flickers. */
async function sendAndWait(live: LiveHome, device: Device, set: State): Promise<Command> {
  const ended = new Map<string, Command>();
  let wake = () => {};
  const stop = live.listen((message) => {
    if (message.type === "command" && message.command.device_id === device.id && !isPending(message.command)) {
      ended.set(message.command.id, message.command);
      wake();
    }
  });
  try {
    let command = await postInOrder(device, set);
    while (isPending(command)) {
      if (!ended.has(command.id)) await new Promise<void>((resolve) => setTimeout((wake = resolve), POLL_INTERVAL_MS));
      command = ended.get(command.id) ?? (await pollCommand(command));
    }
    return command;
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
