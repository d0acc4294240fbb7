import { type Signal, signal } from "@preact/signals";
import { call, get, messageOf } from "../api/client";
import type { Command, Device, State } from "../api/types";
import { toast } from "../ui/toasts";
import type { LiveHome } from "./home";

const ASK_EVERY_MS = 3000;

export interface Progress {
  /** What was asked for and is not confirmed yet. */
  pending: State;
  failure?: string;
}

const byDevice = new Map<string, Signal<Progress>>();
const newest = new Map<string, symbol>();

export function progressOf(deviceId: string): Signal<Progress> {
  if (!byDevice.has(deviceId)) byDevice.set(deviceId, signal({ pending: {} }));
  return byDevice.get(deviceId)!;
}

const isOpen = (command: Command) => command.status === "queued" || command.status === "sent";

/** Shows as pending until it ends. If it fails, the reason stays beside the control. */
export async function send(live: LiveHome, device: Device, key: string, value: State[string]) {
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
  progress.value = { pending, failure };
  if (failure) toast(`${device.name}: ${failure}`, true);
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
      command = ended.get(command.id) ?? (await get<Command>(`/commands/${command.id}`));
    }
    return command;
  } finally {
    stop();
  }
}
