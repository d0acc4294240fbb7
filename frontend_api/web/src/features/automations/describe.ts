// Describes rules and runs in English sentences.
import { assertNever } from "../../api/assertNever";
import type { Device, Property, State, Value } from "../../api/types";
import { exactQuantity, formatValue, labelOf } from "../../devices/describe";
import type { LiveHome } from "../../live/home";
import { withZone } from "../../ui/localTime";
import { type Action, type Comparison, type Condition, type Day, DAYS, deviceIn, devicesIn, propertyOf, type Rule, type RuleContext, type Run, type Trigger, WEEK } from "./model";

const OR_LIST = new Intl.ListFormat("en-GB", { type: "disjunction" });
const BY_NAME = new Intl.Collator(undefined, { numeric: true });
const COMMAND_VERBS: Record<string, string> = { On: "turn on", Off: "turn off", Locked: "lock", Unlocked: "unlock" };
const CHANGE_VERBS: Record<string, string> = { on: "turns on", off: "turns off", open: "opens", closed: "closes", locked: "is locked", unlocked: "is unlocked" };

export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** With its room, where another device has the same name. */
export function deviceName(live: LiveHome, id: string): string {
  const device = deviceIn(live, id);
  if (!device) return "a deleted device";
  const room = live.rooms.value.find((each) => each.id === device.room_id);
  return room && devicesIn(live).some((other) => other.id !== id && other.name === device.name) ? `${device.name} (${room.label})` : device.name;
}

/** Pairs of id and name, for a select. */
export const deviceOptions = (live: LiveHome, devices: Device[]) =>
  devices.map(({ id }) => [id, deviceName(live, id)] as const).sort((a, b) => BY_NAME.compare(a[1], b[1]));

export function formatDuration(seconds: number): string {
  const parts = [[Math.floor(seconds / 3600), "h"], [Math.floor((seconds % 3600) / 60), "min"], [+(seconds % 60).toFixed(3), "s"]];
  return parts.filter(([count]) => count).map((part) => part.join("\u00a0")).join(" ") || "0\u00a0s";
}

/** "Brightness" loses its capital inside a sentence. "CO₂" keeps it. */
const uncapitalize = (label: string) => label.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());

/** Where the device or the property is gone, the key and the value say enough to word it. */
function propertyFor(device: Device | undefined, key: string, value: Value | null | undefined): Property {
  return propertyOf(device, key) ?? ({ key, kind: typeof value === "boolean" ? "boolean" : "text" } as Property);
}

/** "Open" needs no label. "Yes" does, and so does "On" where a device has two relays. */
function needsNoLabel(device: Device | undefined, property: Property): boolean {
  const word = formatValue(property, true);
  const sameWording = (device?.properties ?? []).filter((each) => each.kind === "boolean" && formatValue(each, true) === word);
  return property.kind === "boolean" && word !== "Yes" && sameWording.every((each) => each.key === property.key);
}

function valueText(property: Property, value: Value): string {
  if (typeof value === "string") return `“${value}”`;
  if (value === true && property.meaning === "alarm") return "in alarm";
  return uncapitalize(formatValue(property, value));
}

/** "on, brightness 40%" */
export function valuesText(live: LiveHome, deviceId: string, values: State): string {
  const device = deviceIn(live, deviceId);
  const order = (key: string) => device?.properties.findIndex((each) => each.key === key) ?? 0;
  return Object.entries(values)
    .sort(([a], [b]) => order(a) - order(b))
    .map(([key, value]) => {
      const property = propertyFor(device, key, value);
      if (needsNoLabel(device, property)) return valueText(property, value);
      return `${uncapitalize(labelOf(property))} ${valueText(property, value)}`;
    })
    .join(", ");
}

function comparisonText(live: LiveHome, { device_id, property: key, equals, above, below }: Comparison, crossing: boolean): string {
  const device = deviceIn(live, device_id);
  const property = propertyFor(device, key, equals);
  const name = deviceName(live, device_id);
  const subject = needsNoLabel(device, property) ? name : `${uncapitalize(labelOf(property))} at ${name}`;
  const amount = (bound: number) => exactQuantity(bound, property.unit);
  if (equals != null) {
    const word = valueText(property, equals);
    return `${subject} ${crossing ? (CHANGE_VERBS[word] ?? `becomes ${word}`) : `is ${word}`}`;
  }
  if (above != null && below != null) return `${subject} ${crossing ? "comes" : "is"} between ${amount(above)} and ${amount(below)}`;
  if (above != null) return `${subject} ${crossing ? "rises" : "is"} above ${amount(above)}`;
  return `${subject} ${crossing ? "falls" : "is"} below ${amount(below!)}`;
}

/** Follows "on" and "it is". The days are in the week's order. */
function daysText(days: Day[]): string {
  const presets: Record<string, string> = { [WEEK.join()]: "any day", [WEEK.slice(0, 5).join()]: "a weekday", "sat,sun": "a weekend day" };
  const names = (items: Day[]) => OR_LIST.format(items.map((day) => DAYS[day]));
  return presets[days.join()] ?? (days.length > 4 ? `any day but ${names(WEEK.filter((day) => !days.includes(day)))}` : `a ${names(days)}`);
}

function scheduleText(live: LiveHome, trigger: Extract<Trigger, { type: "time" | "sun" }>): string {
  switch (trigger.type) {
    case "time":
      return `at ${withZone(trigger.at, live.home.value!.timezone)}`;
    case "sun": {
      const offset = trigger.offset_s ?? 0;
      return `${offset ? `${formatDuration(Math.abs(offset))} ${offset < 0 ? "before" : "after"}` : "at"} ${trigger.event}`;
    }
  }
}

function triggerText(live: LiveHome, trigger: Trigger): string {
  const duration = "for_s" in trigger && trigger.for_s ? ` for ${formatDuration(trigger.for_s)}` : "";
  switch (trigger.type) {
    case "state":
      return `when ${comparisonText(live, trigger, !duration)}${duration}`;
    case "event":
      return `when ${deviceName(live, trigger.device_id)} sends ${trigger.equals == null ? "any event" : `“${trigger.equals}”`}`;
    case "offline":
      return `when ${deviceName(live, trigger.device_id)} ${duration ? "is" : "goes"} offline${duration}`;
    case "time":
    case "sun":
      return `${scheduleText(live, trigger)} ${trigger.days && trigger.days.length < WEEK.length ? `on ${daysText(trigger.days)}` : "every day"}`;
    default:
      return assertNever(trigger, "when it is triggered");
  }
}

function conditionText(live: LiveHome, condition: Condition): string {
  switch (condition.type) {
    case "state":
      return comparisonText(live, condition, false);
    case "time":
      return `it is between ${condition.after} and ${withZone(condition.before, live.home.value!.timezone)}`;
    case "day":
      return `it is ${daysText(condition.days)}`;
    case "sun":
      return `the sun is ${condition.up ? "up" : "down"}`;
  }
}

/** "turn on Lamp with brightness 40%". What has no verb of its own is set. */
function commandText(live: LiveHome, deviceId: string, values: State): string {
  const device = deviceIn(live, deviceId);
  const name = deviceName(live, deviceId);
  for (const [key, value] of Object.entries(values)) {
    const property = propertyFor(device, key, value);
    const verb = needsNoLabel(device, property) && COMMAND_VERBS[formatValue(property, value)];
    if (!verb) continue;
    const { [key]: _, ...others } = values;
    return [`${verb} ${name}`, valuesText(live, deviceId, others)].filter(Boolean).join(" with ");
  }
  return `set ${name} to ${valuesText(live, deviceId, values) || "…"}`;
}

function actionText({ live, scenes, webhooks }: RuleContext, action: Action): string {
  const named = (items: RuleContext["scenes"], id: string, kind: string) => {
    const found = items.find((each) => each.id === id);
    return found ? `the ${kind} ${found.name}` : `a ${kind}`;
  };
  switch (action.type) {
    case "command":
      return commandText(live, action.device_id, action.set as State);
    case "scene":
      return `run ${named(scenes, action.scene_id, "scene")}`;
    case "delay":
      return `wait ${formatDuration(action.for_s)}`;
    case "notification":
      return `send “${action.message || "…"}”`;
    case "webhook":
      return `call ${named(webhooks, action.webhook_id, "webhook")}`;
  }
}

export function describeRule(context: RuleContext, { triggers, conditions, actions }: Rule): string {
  const when = triggers.map((each) => triggerText(context.live, each)).join(", or ");
  const onlyIf = conditions.length ? `, if ${conditions.map((each) => conditionText(context.live, each)).join(" and ")}` : "";
  const sentence = capitalize(`${when}${onlyIf}, ${actions.map((each) => actionText(context, each)).join(", then ")}`);
  return /[.!?]”$/.test(sentence) ? sentence : `${sentence}.`;
}

/** What started a run, as it happened. */
export function occurrenceText(live: LiveHome, { occurrence: { trigger, value }, cause }: Run): string {
  if (!trigger) return `Run by ${cause?.name}`;
  const name = "device_id" in trigger ? capitalize(deviceName(live, trigger.device_id)) : "";
  const duration = "for_s" in trigger && trigger.for_s ? formatDuration(trigger.for_s) : "";
  switch (trigger.type) {
    case "time":
    case "sun":
      return `Due ${scheduleText(live, trigger)}`;
    case "offline":
      return duration ? `${name} was offline for ${duration}` : `${name} went offline`;
    case "state":
    case "event": {
      if (value === null) return `${name} set it off`;
      const by = cause && cause.kind !== "device" ? `, set by ${cause.name}` : "";
      return `${name}: ${valuesText(live, trigger.device_id, { [trigger.property]: value })}${duration && `, held for ${duration}`}${by}`;
    }
    default:
      return assertNever(trigger, "Triggered");
  }
}

/** A condition on a device is worded with its labels. The server's own reason knows only keys. */
export function reasonText(live: LiveHome, { stopped_by, reason }: Run): string | null {
  if (!stopped_by) return reason;
  const requirement = `It only runs if ${conditionText(live, stopped_by)}.`;
  const reasonAddsDetail = stopped_by.type !== "state" || typeof stopped_by.equals !== "boolean" || !reason?.includes(" was ");
  return reasonAddsDetail ? `${requirement} ${reason}` : requirement;
}
