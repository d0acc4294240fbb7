import { mdiMinus, mdiPlus } from "@mdi/js";
import { useState } from "preact/hooks";
import { assertNever } from "../api/assertNever";
import type { Property, Value } from "../api/types";
import { IconButton } from "../ui/basics";
import { formatValue } from "./describe";

interface InputProps {
  property: Property;
  label: string;
  value: Value | undefined;
  onChange: (value: Value) => void;
  /** For a tile: a number gets two buttons in place of a slider. */
  compact?: boolean;
  pending?: boolean;
}

/** The right input for a property's kind and range. */
export function ValueInput(props: InputProps) {
  const { property, label, value, onChange, compact, pending } = props;
  const standard = property.options?.length ? <OptionSelect {...props} options={property.options} /> : <DraftInput {...props} />;
  switch (property.kind) {
    case "boolean":
      return <button type="button" role="switch" aria-checked={value === true} aria-label={label} aria-busy={pending} onClick={() => onChange(!value)} />;
    case "number":
      return compact ? <Stepper {...props} /> : standard;
    case "enum":
    case "text":
    case "color":
    case "event":
      return standard;
    default:
      return assertNever(property.kind, standard);
  }
}

function OptionSelect({ options, label, value, onChange, pending }: InputProps & { options: string[] }) {
  const text = String(value ?? "");
  return (
    <select value={text} aria-label={label} aria-busy={pending} onChange={(event) => onChange(event.currentTarget.value)}>
      {!options.includes(text) && <option value={text} disabled label={text || "Choose"} />}
      {options.map((option) => (
        <option value={option}>{option}</option>
      ))}
    </select>
  );
}

function Stepper({ property, label, value, onChange, pending }: InputProps) {
  const [min, max] = [property.min ?? -Infinity, property.max ?? Infinity];
  // Nobody wants to press a hundred times to open a blind.
  const step = Number.isFinite(max - min) && (max - min) / (property.step ?? 1) >= 100 && property.unit !== "°C" ? (max - min) / 10 : (property.step ?? 1);
  const current = typeof value === "number" ? value : Number.isFinite(max - min) ? Math.round((min + max) / 2) : 0;
  const stepBy = (by: number) => onChange(Math.min(Math.max(+(current + by).toFixed(6), min), max));
  return (
    <span class="stepper" aria-busy={pending}>
      <IconButton icon={mdiMinus} label={`Lower ${label}`} onClick={() => stepBy(-step)} />
      <output>{formatValue(property, value)}</output>
      <IconButton icon={mdiPlus} label={`Raise ${label}`} onClick={() => stepBy(step)} />
    </span>
  );
}

/** Keeps what is being dragged or typed, so that a reading that arrives meanwhile cannot overwrite it. */
function DraftInput({ property, label, value, onChange, pending }: InputProps) {
  const [draft, setDraft] = useState<string>();
  const { kind, min, max } = property;
  const isSlider = kind === "number" && min !== null && max !== null;
  const input = {
    "aria-label": label,
    type: (isSlider ? "range" : kind === "number" || kind === "color" ? kind : "text") as "text",
    ...(kind === "number" && { min: min ?? undefined, max: max ?? undefined, step: property.step ?? (isSlider && max - min >= 20 ? 1 : "any") }),
    value: draft ?? String(value ?? (kind === "color" ? "#ffffff" : "")),
  };
  function commit({ value: text }: HTMLInputElement) {
    setDraft(undefined);
    if (kind !== "number") onChange(text);
    else if (text !== "") onChange(Number(text));
  }
  return (
    <span class="number" aria-busy={pending}>
      <input {...input} onInput={(event) => setDraft(event.currentTarget.value)} onChange={(event) => commit(event.currentTarget)} onBlur={() => setDraft(undefined)} />
      {isSlider ? <output>{formatValue(property, draft === undefined ? value : Number(draft))}</output> : property.unit}
    </span>
  );
}
