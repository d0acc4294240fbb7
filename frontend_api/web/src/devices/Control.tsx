import { mdiMinus, mdiPlus } from "@mdi/js";
import type { Device, Property, Value } from "../api/types";
import { progressOf, send } from "../live/commands";
import { useHome } from "../live/home";
import { IconButton } from "../ui/basics";
import { labelOf, textOf } from "./describe";

interface InputProps {
  property: Property;
  label: string;
  value: Value | undefined;
  onChange: (value: Value) => void;
  compact?: boolean;
  pending?: boolean;
}

/** The right input for a property's kind and range. */
export function ValueInput({ property, label, value, onChange, compact, pending }: InputProps) {
  const named = { "aria-label": label, "aria-busy": pending };
  const text = String(value ?? "");
  switch (property.kind) {
    case "boolean":
      return <button type="button" role="switch" aria-checked={value === true} {...named} onClick={() => onChange(!value)} />;
    case "color":
      return <input type="color" value={text || "#ffffff"} {...named} onChange={(e) => onChange(e.currentTarget.value)} />;
    case "number":
      return <NumberInput {...{ property, label, value, onChange, compact, pending }} />;
  }
  if (!property.options?.length) {
    return <input key={text} defaultValue={text} {...named} onChange={(e) => onChange(e.currentTarget.value)} />;
  }
  return (
    <select value={text} {...named} onChange={(e) => onChange(e.currentTarget.value)}>
      {!property.options.includes(text) && <option value={text} disabled label={text || "Choose"} />}
      {property.options.map((option) => (
        <option>{option}</option>
      ))}
    </select>
  );
}

function NumberInput({ property, label, value, onChange, compact, pending }: InputProps) {
  const { min, max } = property;
  const step = property.step ?? 1;
  const now = typeof value === "number" ? value : min !== null && max !== null ? Math.round((min + max) / 2) : (min ?? 0);
  const nudge = (by: number) => onChange(Math.min(Math.max(+(now + by).toFixed(6), min ?? -Infinity), max ?? Infinity));
  const input = {
    "aria-label": label,
    min: min ?? undefined,
    max: max ?? undefined,
    step: property.step ?? "any",
    // Not `value`: a reading that arrives mid-drag would snatch the slider back.
    defaultValue: String(value ?? ""),
    ref: (element: HTMLInputElement | null) => {
      if (element && element.dataset.shown !== String(value)) {
        element.dataset.shown = String(value);
        element.value = String(value ?? "");
      }
    },
    onChange: ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
      currentTarget.value !== "" && onChange(currentTarget.valueAsNumber),
  };
  return (
    <span class="number" aria-busy={pending}>
      {compact ? (
        <>
          <IconButton icon={mdiMinus} label={`Lower ${label}`} onClick={() => nudge(-step)} />
          <output>{textOf(property, value)}</output>
          <IconButton icon={mdiPlus} label={`Raise ${label}`} onClick={() => nudge(step)} />
        </>
      ) : min !== null && max !== null ? (
        <>
          <input type="range" {...input} />
          <output>{textOf(property, value)}</output>
        </>
      ) : (
        <>
          <input type="number" {...input} />
          {property.unit}
        </>
      )}
    </span>
  );
}

/** Commands a device. For a reading, or for someone who may only look, it shows the value. */
export function Control({ device, property, compact }: { device: Device; property: Property; compact?: boolean }) {
  const live = useHome();
  const { pending } = progressOf(device.id).value;
  if (!property.writable || !live.allows("guest")) {
    return <span class="reading">{textOf(property, device.state[property.key])}</span>;
  }
  return (
    <ValueInput
      property={property}
      label={`${device.name}: ${labelOf(property)}`}
      value={pending[property.key] ?? device.state[property.key]}
      pending={property.key in pending}
      compact={compact}
      onChange={(value) => void send(live, device, property.key, value)}
    />
  );
}

/** Says that a command is on its way, or why the last one failed. */
export function commandNote(device: Device) {
  const { pending, failure } = progressOf(device.id).value;
  if (failure) return <span class="error">Not done: {failure}</span>;
  if (Object.keys(pending).length) return device.online ? "Sending…" : "Waiting for it to connect…";
  return null;
}
