// Inputs for editors that grow and shrink. Each is named by its path in the request, so that the
// server's validation error shows beside it. They are uncontrolled: give one a new `key` to reset it.
import { useState } from "preact/hooks";
import { assertNever } from "../../api/assertNever";
import { ApiError } from "../../api/client";
import type { Device, Property, State, Value } from "../../api/types";
import { formatValue, labelOf } from "../../devices/describe";
import { useHome } from "../../live/home";
import { Field } from "../../ui/Form";
import { deviceOptions } from "./describe";
import { type Day, DAYS, deviceIn, devicesIn, WEEK } from "./model";

interface InputProps<T> {
  name: string;
  label: string;
  value: T;
  onChange: (value: T) => void;
}
type Options<T> = (readonly [T, string])[];

const inputValue = (event: Event) => (event.target as HTMLInputElement).value;

export function SelectField<T extends string>({ value, onChange, ...field }: InputProps<T> & { options: Options<T>; hint?: string }) {
  const options = field.options.some(([choice]) => choice === value) ? field.options : [[value, "(deleted)"] as const, ...field.options];
  return (
    <div onChange={(event) => onChange(inputValue(event) as T)}>
      <Field {...field} options={options} initial={value} />
    </div>
  );
}

export function InputField({ value, onChange, ...field }: InputProps<string> & { type?: "number" | "time"; optional?: boolean; hint?: string }) {
  return (
    <div onInput={(event) => onChange(inputValue(event))}>
      <Field {...field} initial={value} />
    </div>
  );
}

function parseValue({ kind }: Property, text: string): Value {
  switch (kind) {
    case "boolean":
      return text === "true";
    case "number":
      return Number(text);
    case "enum":
    case "text":
    case "color":
    case "event":
      return text;
    default:
      return assertNever(kind, text);
  }
}

/** With an `emptyLabel`, the text for choosing no value, it may be left empty. */
export function ValueField({ property, emptyLabel, value, onChange, name, label }: InputProps<Value | undefined> & { property: Property; emptyLabel?: string }) {
  const text = String(value ?? "");
  const options: Options<string> | undefined =
    property.kind === "boolean" ? [true, false].map((each) => [String(each), formatValue(property, each)]) : property.options?.map((each) => [each, each]);
  const read = (typed: string) => onChange(typed === "" ? undefined : parseValue(property, typed));
  if (options?.length) return <SelectField {...{ name, label }} value={text} onChange={read} options={emptyLabel ? [["", emptyLabel], ...options] : options} />;
  const hints = [property.kind === "color" && "Such as #ff8800", emptyLabel && `Empty: ${emptyLabel.toLowerCase()}`];
  return (
    <InputField
      name={name}
      label={property.unit ? `${label} (${property.unit})` : label}
      type={property.kind === "number" ? "number" : undefined}
      optional={!!emptyLabel}
      hint={hints.filter(Boolean).join(". ")}
      value={text}
      onChange={read}
    />
  );
}

const UNITS: Options<string> = [["1", "seconds"], ["60", "minutes"], ["3600", "hours"]];

export function DurationField({ name, label, value, onChange, optional }: InputProps<number> & { optional?: boolean }) {
  const [unit, setUnit] = useState(value % 60 ? 1 : value % 3600 || !value ? 60 : 3600);
  function changeUnit(next: number) {
    setUnit(next);
    onChange(+((value / unit) * next).toFixed(3));
  }
  return (
    <div class="duration">
      <InputField {...{ name, label, optional }} type="number" value={value ? String(value / unit) : ""} onChange={(text) => onChange(+(Number(text) * unit).toFixed(3))} />
      <SelectField name={`${name}-unit`} label="Unit" options={UNITS} value={String(unit)} onChange={(text) => changeUnit(Number(text))} />
    </div>
  );
}

/** The last day cannot be taken away. */
export function DaysField({ value, onChange }: { value: Day[]; onChange: (days: Day[]) => void }) {
  function toggle(day: Day) {
    const days = WEEK.filter((each) => value.includes(each) !== (each === day));
    if (days.length) onChange(days);
  }
  return (
    <fieldset class="days">
      <legend>Days</legend>
      {/* So that the form can tell when they change. */}
      <input type="hidden" name="days" value={value.join()} />
      {WEEK.map((day) => (
        <button type="button" title={DAYS[day]} aria-pressed={value.includes(day)} onClick={() => toggle(day)}>
          {DAYS[day].slice(0, 3)}
        </button>
      ))}
    </fieldset>
  );
}

export const isSettable = (device: Device) => device.properties.some((each) => each.writable);

export function DeviceField(props: { name: string; value: string; filter: (device: Device) => boolean; onChange: (device: Device) => void }) {
  const live = useHome();
  const devices = devicesIn(live).filter((each) => each.id === props.value || props.filter(each));
  function choose(id: string) {
    const device = deviceIn(live, id);
    if (device) props.onChange(device);
  }
  return <SelectField name={props.name} label="Device" value={props.value} onChange={choose} options={deviceOptions(live, devices)} />;
}

/** A field for each thing that can be set on a device. */
export function SettingFields({ name, device, value, onChange }: Omit<InputProps<State>, "label"> & { device: Device }) {
  function change(key: string, next: Value | undefined) {
    const { [key]: _, ...others } = value;
    onChange(next === undefined ? others : { ...others, [key]: next });
  }
  return (
    <>
      {device.properties
        .filter((each) => each.writable)
        .map((property) => (
          <ValueField
            key={`${device.id} ${property.key}`}
            name={`${name}.${property.key}`}
            label={labelOf(property)}
            property={property}
            emptyLabel="Leave as it is"
            value={value[property.key]}
            onChange={(next) => change(property.key, next)}
          />
        ))}
    </>
  );
}

/** Throws for a form, pointing at the first of its `SettingFields`, unless one of them is set. */
export function requireSetting(name: string, device: Device | undefined, values: object) {
  if (Object.keys(values).length) return;
  const detail = "Choose at least one thing to set.";
  const field = `${name}.${device?.properties.find((each) => each.writable)?.key}`;
  throw new ApiError({ status: 422, code: "invalid_input", detail, errors: [{ field, message: detail }] });
}
