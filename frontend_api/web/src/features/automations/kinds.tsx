// Each kind of trigger, condition and action: its name, how a new one starts, and its fields.
import type { ComponentChildren } from "preact";
import { assertNever } from "../../api/assertNever";
import type { Device, Property, State } from "../../api/types";
import { labelOf } from "../../devices/describe";
import { DaysField, DeviceField, DurationField, InputField, isSettable, SelectField, SettingFields, ValueField } from "./inputs";
import { type Action, type Comparison, type Condition, deviceIn, devicesIn, propertyOf, type RuleContext, type Trigger, WEEK } from "./model";

export interface FieldsProps<P> {
  /** Its path in the request, such as `triggers.0`. */
  name: string;
  part: P;
  onChange: (changes: Partial<P>) => void;
  context: RuleContext;
}

export interface Kind<P> {
  label: string;
  /** A new part with default values, or nothing if the home lacks the `prerequisite`. */
  create: (context: RuleContext) => P | undefined;
  prerequisite?: string;
  Fields: (props: FieldsProps<P>) => ComponentChildren;
}

export type Kinds<P extends { type: string }> = { [T in P["type"]]: Kind<Extract<P, { type: T }>> };

const stateProperties = (device: Device) => device.properties.filter((each) => each.kind !== "event");
const eventProperties = (device: Device) => device.properties.filter((each) => each.kind === "event");
const hasState = (device: Device) => stateProperties(device).length > 0;
const hasEvents = (device: Device) => eventProperties(device).length > 0;
const hasLocation = ({ live }: RuleContext) => live.home.value!.latitude !== null && live.home.value!.longitude !== null;
const propertyOptions = (properties: Property[]) => properties.map((each) => [each.key, labelOf(each)] as const);

function withDevice<P>(filter: (device: Device) => boolean, make: (device: Device) => P) {
  return ({ live }: RuleContext) => {
    const device = devicesIn(live).find(filter);
    return device && make(device);
  };
}

function defaultComparison(device: Device, property = stateProperties(device)[0]!): Comparison {
  const current = device.state[property.key];
  const blank = { device_id: device.id, property: property.key, equals: null, above: null, below: null };
  const equalsText = { ...blank, equals: property.options?.[0] ?? current ?? "" };
  switch (property.kind) {
    case "number":
      return { ...blank, above: Math.round(typeof current === "number" ? current : (property.min ?? 0)) };
    case "boolean":
      return { ...blank, equals: true };
    case "enum":
    case "text":
    case "color":
    case "event":
      return equalsText;
    default:
      return assertNever(property.kind, equalsText);
  }
}

const OPERATORS = { above: "Above", below: "Below", between: "Between", equals: "Exactly" };
type Operator = keyof typeof OPERATORS;

function ComparisonFields({ name, part, onChange, context }: FieldsProps<Comparison>) {
  const device = deviceIn(context.live, part.device_id);
  const property = propertyOf(device, part.property);
  const operator: Operator = part.equals != null ? "equals" : part.above == null ? "below" : part.below == null ? "above" : "between";
  const fieldKey = `${part.device_id} ${part.property}`;

  function setOperator(to: Operator) {
    const number = Number(part.equals ?? part.above ?? part.below);
    const bounds = { above: { above: number }, below: { below: number }, between: { above: number, below: number + 1 }, equals: { equals: number } };
    onChange({ equals: null, above: null, below: null, ...bounds[to] });
  }
  const bounds = operator === "between" ? (["above", "below"] as const) : [operator];
  return (
    <>
      <DeviceField name={`${name}.device_id`} value={part.device_id} filter={hasState} onChange={(to) => onChange(defaultComparison(to))} />
      {device && (
        <SelectField
          key={device.id}
          name={`${name}.property`}
          label="Reading"
          options={propertyOptions(device.properties.filter((each) => each.kind !== "event" || each === property))}
          value={part.property}
          onChange={(key) => onChange(defaultComparison(device, propertyOf(device, key)))}
        />
      )}
      {property?.kind === "number" && (
        <SelectField key={fieldKey} name={name} label="Is" options={Object.entries(OPERATORS) as [Operator, string][]} value={operator} onChange={setOperator} />
      )}
      {property &&
        bounds.map((bound) => (
          <ValueField
            key={`${fieldKey} ${operator} ${bound}`}
            name={`${name}.${bound}`}
            label={property.kind !== "number" ? "Is" : operator === "between" ? OPERATORS[bound] : "Value"}
            property={property}
            value={part[bound] ?? undefined}
            onChange={(value) => value !== undefined && onChange({ [bound]: value })}
          />
        ))}
    </>
  );
}

function MinDurationField({ name, part, onChange }: FieldsProps<{ for_s?: number }>) {
  return <DurationField name={`${name}.for_s`} label="For at least" optional value={part.for_s ?? 0} onChange={(for_s) => onChange({ for_s })} />;
}

const firstEvent = (device: Device) => ({ device_id: device.id, property: eventProperties(device)[0]!.key, equals: null });
const NEEDS_LOCATION = "set the home’s location first";

export const TRIGGERS: Kinds<Trigger> = {
  state: {
    label: "A device changes",
    prerequisite: "add a device first",
    create: withDevice(hasState, (device) => ({ type: "state", ...defaultComparison(device) })),
    Fields: (props) => (
      <>
        <ComparisonFields {...props} />
        <MinDurationField {...props} />
      </>
    ),
  },
  event: {
    label: "A button is pressed",
    prerequisite: "add a button first",
    create: withDevice(hasEvents, (device) => ({ type: "event", ...firstEvent(device) })),
    Fields({ name, part, onChange, context }) {
      const device = deviceIn(context.live, part.device_id);
      const property = propertyOf(device, part.property);
      return (
        <>
          <DeviceField name={`${name}.device_id`} value={part.device_id} filter={hasEvents} onChange={(to) => onChange(firstEvent(to))} />
          {device && eventProperties(device).length > 1 && (
            <SelectField key={device.id} name={`${name}.property`} label="Button" options={propertyOptions(eventProperties(device))} value={part.property} onChange={(key) => onChange({ property: key, equals: null })} />
          )}
          {property && (
            <ValueField key={`${part.device_id} ${part.property}`} name={`${name}.equals`} label="Event" emptyLabel="Any" property={property} value={part.equals ?? undefined} onChange={(equals) => onChange({ equals })} />
          )}
        </>
      );
    },
  },
  offline: {
    label: "A device goes offline",
    prerequisite: "add a device first",
    create: withDevice(Boolean, (device) => ({ type: "offline", device_id: device.id, for_s: 60 })),
    Fields: (props) => (
      <>
        <DeviceField name={`${props.name}.device_id`} value={props.part.device_id} filter={Boolean} onChange={(to) => props.onChange({ device_id: to.id })} />
        <MinDurationField {...props} />
      </>
    ),
  },
  time: {
    label: "A time of day",
    create: () => ({ type: "time", at: "07:00" }),
    Fields: ({ name, part, onChange, context }) => (
      <>
        <InputField name={`${name}.at`} label="Time" type="time" hint={context.live.home.value!.timezone} value={part.at} onChange={(at) => onChange({ at })} />
        <DaysField value={part.days ?? WEEK} onChange={(days) => onChange({ days })} />
      </>
    ),
  },
  sun: {
    label: "Sunrise or sunset",
    prerequisite: NEEDS_LOCATION,
    create: (context) => (hasLocation(context) ? { type: "sun", event: "sunset" } : undefined),
    Fields: ({ name, part, onChange }) => (
      <>
        <SelectField name={`${name}.event`} label="Event" options={[["sunrise", "Sunrise"], ["sunset", "Sunset"]]} value={part.event} onChange={(event) => onChange({ event })} />
        <InputField name={`${name}.offset_s`} label="Minutes after" hint="−30 is half an hour before" type="number" optional value={String((part.offset_s ?? 0) / 60)} onChange={(text) => onChange({ offset_s: Number(text) * 60 })} />
        <DaysField value={part.days ?? WEEK} onChange={(days) => onChange({ days })} />
      </>
    ),
  },
};

export const CONDITIONS: Kinds<Condition> = {
  state: {
    label: "A device’s state",
    prerequisite: "add a device first",
    create: withDevice(hasState, (device) => ({ type: "state", ...defaultComparison(device) })),
    Fields: ComparisonFields,
  },
  time: {
    label: "The time of day",
    create: () => ({ type: "time", after: "22:00", before: "06:00" }),
    Fields: ({ name, part, onChange, context }) => (
      <>
        <InputField name={`${name}.after`} label="From" type="time" hint={context.live.home.value!.timezone} value={part.after} onChange={(after) => onChange({ after })} />
        <InputField name={name} label="Until" type="time" value={part.before} onChange={(before) => onChange({ before })} />
      </>
    ),
  },
  day: {
    label: "The day of the week",
    create: () => ({ type: "day", days: WEEK.slice(0, 5) }),
    Fields: ({ part, onChange }) => <DaysField value={part.days} onChange={(days) => onChange({ days })} />,
  },
  sun: {
    label: "Daylight",
    prerequisite: NEEDS_LOCATION,
    create: (context) => (hasLocation(context) ? { type: "sun", up: false } : undefined),
    Fields: ({ name, part, onChange }) => (
      <SelectField name={`${name}.up`} label="The sun is" options={[["down", "Down"], ["up", "Up"]]} value={part.up ? "up" : "down"} onChange={(side) => onChange({ up: side === "up" })} />
    ),
  },
};

const nameOptions = (items: RuleContext["scenes"]) => items.map((each) => [each.id, each.name] as const);

export const ACTIONS: Kinds<Action> = {
  command: {
    label: "Set a device",
    prerequisite: "add a device first",
    create: withDevice(isSettable, (device) => ({ type: "command", device_id: device.id, set: {} })),
    Fields({ name, part, onChange, context }) {
      const device = deviceIn(context.live, part.device_id);
      return (
        <>
          <DeviceField name={`${name}.device_id`} value={part.device_id} filter={isSettable} onChange={(to) => onChange({ device_id: to.id, set: {} })} />
          {device && <SettingFields name={`${name}.set`} device={device} value={part.set as State} onChange={(set) => onChange({ set })} />}
        </>
      );
    },
  },
  notification: {
    label: "Notify",
    create: () => ({ type: "notification", message: "" }),
    Fields: ({ name, part, onChange }) => (
      <>
        <div class="wide">
          <InputField name={`${name}.message`} label="Message" value={part.message} onChange={(message) => onChange({ message })} />
        </div>
        <InputField name={`${name}.title`} label="Title" optional hint="Empty: the rule’s name" value={part.title ?? ""} onChange={(title) => onChange({ title: title || null })} />
      </>
    ),
  },
  scene: {
    label: "Run a scene",
    prerequisite: "make a scene first",
    create: ({ scenes: [first] }) => first && { type: "scene", scene_id: first.id },
    Fields: ({ name, part, onChange, context }) => (
      <SelectField name={`${name}.scene_id`} label="Scene" options={nameOptions(context.scenes)} value={part.scene_id} onChange={(scene_id) => onChange({ scene_id })} />
    ),
  },
  delay: {
    label: "Wait",
    create: () => ({ type: "delay", for_s: 300 }),
    Fields: ({ name, part, onChange }) => <DurationField name={`${name}.for_s`} label="Wait for" value={part.for_s} onChange={(for_s) => onChange({ for_s })} />,
  },
  webhook: {
    label: "Call a webhook",
    prerequisite: "add a webhook first",
    create: ({ webhooks: [first] }) => first && { type: "webhook", webhook_id: first.id },
    Fields: ({ name, part, onChange, context }) => (
      <SelectField name={`${name}.webhook_id`} label="Webhook" options={nameOptions(context.webhooks)} value={part.webhook_id} onChange={(webhook_id) => onChange({ webhook_id })} />
    ),
  },
};
