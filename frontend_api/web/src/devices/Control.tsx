import { mdiCheck } from "@mdi/js";
import type { Device, Property } from "../api/types";
import { progressOf, sendCommand } from "../live/commands";
import { useHome } from "../live/home";
import { Icon } from "../ui/basics";
import { formatValue, labelOf } from "./describe";
import { ValueInput } from "./ValueInput";

export { ValueInput };

/** Commands a device. For a reading, or for someone who may only look, it shows the value. */
export function Control({ device, property, compact }: { device: Device; property: Property; compact?: boolean }) {
  const live = useHome();
  const { pending } = progressOf(device.id).value;
  const label = `${device.name}: ${labelOf(property)}`;
  const isPending = Object.hasOwn(pending, property.key);
  if (!property.writable || !live.hasRole("guest")) {
    return <span class="reading">{formatValue(property, device.state[property.key])}</span>;
  }
  // An event has no value to keep, and the same one may be sent again.
  const value = property.kind === "event" ? undefined : (isPending ? pending : device.state)[property.key];
  return <ValueInput {...{ property, label, value, compact }} pending={isPending} onChange={(next) => void sendCommand(live, device, property.key, next)} />;
}

/** Says that a command is on its way, that it was confirmed, or why it failed. */
export function commandStatus(device: Device) {
  const { pending, ended } = progressOf(device.id).value;
  if (ended?.failure) return <span class="error">{ended.isUnknown ? ended.failure : `Not done: ${ended.failure}`}</span>;
  if (Object.keys(pending).length) return device.online ? "Sending…" : "Waiting for it to connect…";
  if (!ended) return null;
  return (
    <span class="confirmed">
      <Icon path={mdiCheck} /> Confirmed
    </span>
  );
}
