import { type Signal, signal } from "@preact/signals";
import { ApiError, call, get, messageOf } from "../api/client";
import type { Command, Device, State, Value } from "../api/types";
import { toast } from "../ui/toasts";
import type { LiveHome } from "./home";

const ASK_EVERY_MS = 3000;
const CONFIRMED_FOR_MS = 2500;
const FAILED_FOR_MS = 5 * 60_000;

export interface Progress {
  /** What was asked for and is not confirmed yet. */
  pending: State;
  /** How the latest command ended. It is shown for a while. */
  ended?: { failure?: string };
}

const byDevice = new Map<string, Signal<Progress>>();
const newest = new Map<string, symbol>();

export function progressOf(deviceId: string): Signal<Progress> {
  if (!byDevice.has(deviceId)) byDevice.set(deviceId, signal({ pending: {} }));
  return byDevice.get(deviceId)!;
}

const isOpen = (command: Command) => command.status === "queued" || command.status === "sent";

/** Shows as pending until it ends. If it fails, the reason stays beside the control. */
export async function send(live: LiveHome, device: Device, key: string, value: Value) {
  const progress = progressOf(device.id);
  const mine = Symbol();
  newest.set(`${device.id} ${key}`, mine);
  progress.value = { pending: { ...progress.value.pending, [key]: value } };
  let failure: string | undefined;
  try {
    const command = await outcome(live, device, { [key]: value });
    if (command.status !== "confirmed") failure = command.reason ?? command.status;
  } catch (error) {
    failure = messageOf(error);
  }
  if (newest.get(`${device.id} ${key}`) !== mine) return;
  const { [key]: _, ...pending } = progress.value.pending;
  const ended = { failure };
  progress.value = { pending, ended };
  const forget = () => progress.peek().ended === ended && (progress.value = { pending: progress.peek().pending });
  if (!failure) return void setTimeout(forget, CONFIRMED_FOR_MS);

  toast(`${device.name}: ${failure}`, true);
  // Once the value moves, by a late answer or by hand, the failure would only hide the news.
  const held = live.devices.value.get(device.id);
  const atFailure = held?.value.state[key];
  const stop = held?.subscribe(({ state }) => state[key] !== atFailure && forget());
  setTimeout(() => (stop?.(), forget()), FAILED_FOR_MS);
}

/** The live socket brings the outcome after the new state, so the control never flickers. */
async function outcome(live: LiveHome, device: Device, set: State): Promise<Command> {
  const ended = new Map<string, Command>();
  let wake = () => {};
  const stop = live.listen((message) => {
    if (message.type === "command" && message.command.device_id === device.id && !isOpen(message.command)) {
      ended.set(message.command.id, message.command);
      wake();
    }
  });
  try {
    let command = await call<Command>("POST", `/devices/${device.id}/commands`, { set });
    while (isOpen(command)) {
      if (!ended.has(command.id)) await new Promise<void>((resume) => setTimeout((wake = resume), ASK_EVERY_MS));
      command = ended.get(command.id) ?? (await askAgain(command));
    }
    return command;
  } finally {
    stop();
  }
}

/** The command is stored, so losing the connection is no reason to call it failed. */
async function askAgain(command: Command): Promise<Command> {
  try {
    return await get<Command>(`/commands/${command.id}`);
  } catch (error) {
    if (error instanceof ApiError && (error.problem.status >= 500 || error.problem.status === 429)) return command;
    throw error;
  }
}
