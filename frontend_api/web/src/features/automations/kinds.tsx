// Each kind of trigger, condition and action: its name, how a new one starts, and its fields.
import type { ComponentChildren } from "preact";
import type { Device, Property, State } from "../../api/types";
import { labelOf } from "../../devices/describe";
import { Choice, DaysField, DeviceChoice, Duration, isSettable, SettingFields, Typed, ValueField } from "./inputs";
import { type Action, type Comparison, type Condition, deviceIn, devicesIn, propertyOf, type Things, type Trigger, WEEK } from "./model";

export interface FieldsProps<P> {
  /** Its path in the request, such as `triggers.0`. */
  name: string;
  part: P;
  change: (changes: Partial<P>) => void;
  things: Things;
}

export interface Kind<P> {
  label: string;
  /** Nothing, if the home lacks what it `needs`. */
  fresh: (things: Things) => P | undefined;
  needs?: string;
  Fields: (props: FieldsProps<P>) => ComponentChildren;
}

export type Kinds<P extends { type: string }> = { [T in P["type"]]: Kind<Extract<P, { type: T }>> };

const lasting = (device: Device) => device.properties.filter((each) => each.kind !== "event");
const momentary = (device: Device) => device.properties.filter((each) => each.kind === "event");
const hasState = (device: Device) => lasting(device).length > 0;
const hasEvents = (device: Device) => momentary(device).length > 0;
const isLocated = ({ live }: Things) => live.home.value!.latitude !== null && live.home.value!.longitude !== null;
const propertyOptions = (properties: Property[]) => properties.map((each) => [each.key, labelOf(each)] as const);

function withDevice<P>(suits: (device: Device) => boolean, make: (device: Device) => P) {
  return ({ live }: Things) => {
    const device = devicesIn(live).find(suits);
    return device && make(device);
  };
}

function comparing(device: Device, property = lasting(device)[0]!): Comparison {
  const now = device.state[property.key];
  const nothing = { device_id: device.id, property: property.key, equals: null, above: null, below: null };
  if (property.kind === "number") return { ...nothing, above: Math.round(typeof now === "number" ? now : (property.min ?? 0)) };
  return { ...nothing, equals: property.kind === "boolean" ? true : (property.options?.[0] ?? now ?? "") };
}

const RELATIONS = { above: "Above", below: "Below", between: "Between", equals: "Exactly" };
type Relation = keyof typeof RELATIONS;

function ComparisonFields({ name, part, change, things }: FieldsProps<Comparison>) {
  const device = deviceIn(things.live, part.device_id);
  const property = propertyOf(device, part.property);
  const relation: Relation = part.equals != null ? "equals" : part.above == null ? "below" : part.below == null ? "above" : "between";
  const chosen = `${part.device_id} ${part.property}`;

  function relate(to: Relation) {
    const number = Number(part.equals ?? part.above ?? part.below);
    const bounds = { above: { above: number }, below: { below: number }, between: { above: number, below: number + 1 }, equals: { equals: number } };
    change({ equals: null, above: null, below: null, ...bounds[to] });
  }
  const bounds = relation === "between" ? (["above", "below"] as const) : [relation];
  return (
    <>
      <DeviceChoice name={`${name}.device_id`} value={part.device_id} suits={hasState} onChange={(to) => change(comparing(to))} />
      {device && (
        <Choice
          key={device.id}
          name={`${name}.property`}
          label="Reading"
          options={propertyOptions(device.properties.filter((each) => each.kind !== "event" || each === property))}
          value={part.property}
          onChange={(key) => change(comparing(device, propertyOf(device, key)))}
        />
      )}
      {property?.kind === "number" && (
        <Choice key={chosen} name={name} label="Is" options={Object.entries(RELATIONS) as [Relation, string][]} value={relation} onChange={relate} />
      )}
      {property &&
        bounds.map((bound) => (
          <ValueField
            key={`${chosen} ${relation} ${bound}`}
            name={`${name}.${bound}`}
            label={property.kind !== "number" ? "Is" : relation === "between" ? RELATIONS[bound] : "Value"}
            property={property}
            value={part[bound] ?? undefined}
            onChange={(value) => value !== undefined && change({ [bound]: value })}
          />
        ))}
    </>
  );
}

function HoldField({ name, part, change }: FieldsProps<{ for_s?: number }>) {
  return <Duration name={`${name}.for_s`} label="For at least" optional value={part.for_s ?? 0} onChange={(for_s) => change({ for_s })} />;
}

const firstEvent = (device: Device) => ({ device_id: device.id, property: momentary(device)[0]!.key, equals: null });
const NEEDS_LOCATION = "set the home’s location first";

export const TRIGGERS: Kinds<Trigger> = {
  state: {
    label: "A device changes",
    needs: "add a device first",
    fresh: withDevice(hasState, (device) => ({ type: "state", ...comparing(device) })),
    Fields: (props) => (
      <>
        <ComparisonFields {...props} />
        <HoldField {...props} />
      </>
    ),
  },
  event: {
    label: "A button is pressed",
    needs: "add a button first",
    fresh: withDevice(hasEvents, (device) => ({ type: "event", ...firstEvent(device) })),
    Fields({ name, part, change, things }) {
      const device = deviceIn(things.live, part.device_id);
      const property = propertyOf(device, part.property);
      return (
        <>
          <DeviceChoice name={`${name}.device_id`} value={part.device_id} suits={hasEvents} onChange={(to) => change(firstEvent(to))} />
          {device && momentary(device).length > 1 && (
            <Choice key={device.id} name={`${name}.property`} label="Button" options={propertyOptions(momentary(device))} value={part.property} onChange={(key) => change({ property: key, equals: null })} />
          )}
          {property && (
            <ValueField key={`${part.device_id} ${part.property}`} name={`${name}.equals`} label="Event" unset="Any" property={property} value={part.equals ?? undefined} onChange={(equals) => change({ equals })} />
          )}
        </>
      );
    },
  },
  offline: {
    label: "A device goes offline",
    needs: "add a device first",
    fresh: withDevice(Boolean, (device) => ({ type: "offline", device_id: device.id, for_s: 60 })),
    Fields: (props) => (
      <>
        <DeviceChoice name={`${props.name}.device_id`} value={props.part.device_id} suits={Boolean} onChange={(to) => props.change({ device_id: to.id })} />
        <HoldField {...props} />
      </>
    ),
  },
  time: {
    label: "A time of day",
    fresh: () => ({ type: "time", at: "07:00" }),
    Fields: ({ name, part, change, things }) => (
      <>
        <Typed name={`${name}.at`} label="Time" type="time" hint={things.live.home.value!.timezone} value={part.at} onChange={(at) => change({ at })} />
        <DaysField value={part.days ?? WEEK} onChange={(days) => change({ days })} />
      </>
    ),
  },
  sun: {
    label: "Sunrise or sunset",
    needs: NEEDS_LOCATION,
    fresh: (things) => (isLocated(things) ? { type: "sun", event: "sunset" } : undefined),
    Fields: ({ name, part, change }) => (
      <>
        <Choice name={`${name}.event`} label="Event" options={[["sunrise", "Sunrise"], ["sunset", "Sunset"]]} value={part.event} onChange={(event) => change({ event })} />
        <Typed name={`${name}.offset_s`} label="Minutes after" hint="−30 is half an hour before" type="number" optional value={String((part.offset_s ?? 0) / 60)} onChange={(text) => change({ offset_s: Number(text) * 60 })} />
        <DaysField value={part.days ?? WEEK} onChange={(days) => change({ days })} />
      </>
    ),
  },
};

export const CONDITIONS: Kinds<Condition> = {
  state: {
    label: "A device’s state",
    needs: "add a device first",
    fresh: withDevice(hasState, (device) => ({ type: "state", ...comparing(device) })),
    Fields: ComparisonFields,
  },
  time: {
    label: "The time of day",
    fresh: () => ({ type: "time", after: "22:00", before: "06:00" }),
    Fields: ({ name, part, change }) => (
      <>
        <Typed name={`${name}.after`} label="From" type="time" value={part.after} onChange={(after) => change({ after })} />
        <Typed name={name} label="Until" type="time" value={part.before} onChange={(before) => change({ before })} />
      </>
    ),
  },
  day: {
    label: "The day of the week",
    fresh: () => ({ type: "day", days: WEEK.slice(0, 5) }),
    Fields: ({ part, change }) => <DaysField value={part.days} onChange={(days) => change({ days })} />,
  },
  sun: {
    label: "Daylight",
    needs: NEEDS_LOCATION,
    fresh: (things) => (isLocated(things) ? { type: "sun", up: false } : undefined),
    Fields: ({ name, part, change }) => (
      <Choice name={`${name}.up`} label="The sun is" options={[["down", "Down"], ["up", "Up"]]} value={part.up ? "up" : "down"} onChange={(side) => change({ up: side === "up" })} />
    ),
  },
};

const nameOptions = (among: Things["scenes"]) => among.map((each) => [each.id, each.name] as const);

export const ACTIONS: Kinds<Action> = {
  command: {
    label: "Set a device",
    needs: "add a device first",
    fresh: withDevice(isSettable, (device) => ({ type: "command", device_id: device.id, set: {} })),
    Fields({ name, part, change, things }) {
      const device = deviceIn(things.live, part.device_id);
      return (
        <>
          <DeviceChoice name={`${name}.device_id`} value={part.device_id} suits={isSettable} onChange={(to) => change({ device_id: to.id, set: {} })} />
          {device && <SettingFields name={`${name}.set`} device={device} value={part.set as State} onChange={(set) => change({ set })} />}
        </>
      );
    },
  },
  notification: {
    label: "Notify",
    fresh: () => ({ type: "notification", message: "" }),
    Fields: ({ name, part, change }) => (
      <>
        <div class="wide">
          <Typed name={`${name}.message`} label="Message" value={part.message} onChange={(message) => change({ message })} />
        </div>
        <Typed name={`${name}.title`} label="Title" optional hint="Empty: the rule’s name" value={part.title ?? ""} onChange={(title) => change({ title: title || null })} />
      </>
    ),
  },
  scene: {
    label: "Run a scene",
    needs: "make a scene first",
    fresh: ({ scenes: [first] }) => first && { type: "scene", scene_id: first.id },
    Fields: ({ name, part, change, things }) => (
      <Choice name={`${name}.scene_id`} label="Scene" options={nameOptions(things.scenes)} value={part.scene_id} onChange={(scene_id) => change({ scene_id })} />
    ),
  },
  delay: {
    label: "Wait",
    fresh: () => ({ type: "delay", for_s: 300 }),
    Fields: ({ name, part, change }) => <Duration name={`${name}.for_s`} label="Wait for" value={part.for_s} onChange={(for_s) => change({ for_s })} />,
  },
  webhook: {
    label: "Call a webhook",
    needs: "add a webhook first",
    fresh: ({ webhooks: [first] }) => first && { type: "webhook", webhook_id: first.id },
    Fields: ({ name, part, change, things }) => (
      <Choice name={`${name}.webhook_id`} label="Webhook" options={nameOptions(things.webhooks)} value={part.webhook_id} onChange={(webhook_id) => change({ webhook_id })} />
    ),
  },
};
