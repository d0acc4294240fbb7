import { useState } from "preact/hooks";
import type { Property, Schemas } from "../../api/types";
import { Field } from "../../ui/Form";

type Kind = Property["kind"];

const KINDS: Record<Kind, string> = {
  boolean: "On or off",
  number: "Number",
  enum: "One of a list",
  text: "Text",
  color: "Colour",
  event: "Event, such as a press",
};
const MEANINGS: Partial<Record<Kind, [string, string][]>> = {
  boolean: [
    ["alarm", "Alarm"],
    ["battery_low", "Battery is low"],
  ],
  number: [
    ["battery", "Battery level, in %"],
    ["power", "Power, in W"],
    ["energy", "Energy meter"],
  ],
};
const CATEGORIES: [string, string][] = [
  ["", "State"],
  ["config", "Configuration"],
  ["action", "One-time action"],
  ["diagnostic", "Diagnostic"],
];
const WRITABLE_OPTIONS: [string, string][] = [
  ["", "Only reported"],
  ["yes", "Can be set"],
];

/** Named as the API names them in an error, so that each error finds its field. */
const fieldName = (position: number, field: string) => `properties.${position}.${field}`;

export function PropertyFields({ position, stored, remove }: { position: number; stored?: Property; remove?: () => void }) {
  const [kind, setKind] = useState(stored?.kind ?? "boolean");
  const name = (field: string) => fieldName(position, field);
  const meanings = MEANINGS[kind];
  return (
    <fieldset>
      <legend>Property {position + 1}</legend>
      <div class="type-fields">
        <Field name={name("key")} label="Key" initial={stored?.key} hint="As the device sends it" />
        <Field name={name("name")} label="Label" optional initial={stored?.name} hint="Empty: made from the key" />
        <div onChange={(event) => setKind((event.target as HTMLSelectElement).value as Kind)}>
          <Field name={name("kind")} label="Kind" initial={kind} options={Object.entries(KINDS)} />
        </div>
        {kind !== "event" && <Field name={name("writable")} label="Use" initial={stored?.writable ? "yes" : ""} options={WRITABLE_OPTIONS} />}
        <Field name={name("category")} label="Category" initial={stored?.category === "state" ? "" : stored?.category} options={CATEGORIES} hint="Scenes capture only state" />
        {kind === "number" && (
          <>
            <Field name={name("unit")} label="Unit" optional initial={stored?.unit} />
            <Field name={name("min")} label="Lowest" type="number" optional initial={stored?.min} />
            <Field name={name("max")} label="Highest" type="number" optional initial={stored?.max} />
            <Field name={name("step")} label="Step" type="number" optional initial={stored?.step} />
          </>
        )}
        {(kind === "enum" || kind === "event") && (
          <Field name={name("options")} label="Choices" optional={kind === "event"} initial={stored?.options?.join(", ")} hint="With commas between" />
        )}
        {meanings && (
          <Field
            key={kind}
            name={name("meaning")}
            label="Meaning"
            initial={kind === stored?.kind ? stored.meaning : ""}
            options={[["", "Nothing special"], ...meanings]}
          />
        )}
      </div>
      {remove && (
        <div class="actions">
          <button type="button" class="link" onClick={remove}>
            Remove property {position + 1}
          </button>
        </div>
      )}
    </fieldset>
  );
}

export function propertyFrom(text: (name: string) => string, position: number, stored?: Property): Schemas["NewProperty"] {
  const fieldText = (field: string) => text(fieldName(position, field)).trim() || null;
  const number = (field: string) => (fieldText(field) === null ? null : Number(fieldText(field)));
  // A choice made through the API may hold a comma, so an untouched list stays as it is.
  const untouched = stored?.options?.join(", ") === fieldText("options");
  const options = untouched ? stored!.options : fieldText("options")?.split(",").map((each) => each.trim()).filter(Boolean);
  return {
    key: fieldText("key") ?? "",
    name: fieldText("name"),
    kind: fieldText("kind") as Kind,
    writable: fieldText("writable") !== null,
    unit: fieldText("kind") === "number" || stored?.kind === "number" ? fieldText("unit") : stored?.unit,
    min: number("min"),
    max: number("max"),
    step: number("step"),
    options,
    meaning: fieldText("meaning") as Property["meaning"],
    category: (fieldText("category") as Property["category"]) ?? (stored?.category === "state" ? "state" : null),
    max_ttl_s: stored?.max_ttl_s,
  };
}
