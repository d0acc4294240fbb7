// Describes what started a run, what it saw and what stopped it.
import { assertNever } from "../../api/assertNever";
import type { Schemas } from "../../api/types";
import type { LiveHome } from "../../live/home";
import { causeName } from "../timeline/causes";
import { capitalize, deviceName, formatDuration, leadingName, valuesText } from "./describe";
import { CHANGERS, conditionText, scheduleText } from "./describeRule";
import { type Condition, deviceIn, type Run } from "./model";

/** What started a run, as it happened. */
export function occurrenceText(live: LiveHome, { occurrence, cause }: Run): string {
  const { trigger, value } = occurrence;
  if (!trigger) return `Run by ${cause && causeName(cause)}`;
  // A run of the first release has them only in its trigger.
  const deviceId = occurrence.device_id ?? ("device_id" in trigger ? trigger.device_id! : "");
  const key = occurrence.property ?? ("property" in trigger ? trigger.property! : "");
  const name = leadingName(live, deviceId);
  const duration = "for_s" in trigger && trigger.for_s ? formatDuration(trigger.for_s) : "";
  switch (trigger.type) {
    case "time":
    case "sun":
      return `Due ${scheduleText(live, trigger)}`;
    case "interval":
      return `Due every ${formatDuration(trigger.every_s)}`;
    case "offline":
      return duration ? `${name} was offline for ${duration}` : `${name} went offline`;
    case "online":
      return `${name} came online`;
    case "state":
    case "change":
    case "event": {
      if (value === null) return `${name} set it off`;
      // A run does not record which side of a comparison between two readings was changed.
      const hasReference = trigger.type === "state" && [trigger.above, trigger.below].some((each) => typeof (each ?? 0) !== "number");
      const by = cause && cause.kind !== "device" ? `, ${hasReference ? "after a change" : "set"} by ${causeName(cause)}` : "";
      return `${name}: ${valuesText(live, deviceId, { [key]: value })}${duration && `, held for ${duration}`}${by}`;
    }
    default:
      return assertNever(trigger, "Triggered");
  }
}

/** A condition as a line of its own. A device's name at its start stays as it was typed. */
export function checkText(live: LiveHome, condition: Condition): string {
  const text = conditionText(live, condition);
  const device = "device_id" in condition && deviceIn(live, condition.device_id);
  return device && text.startsWith(`${deviceName(live, device.id)} `) ? text : capitalize(text);
}

/** Whether the server's reason says what it saw. For the others, the run's checks do. */
export const hasOwnReason = (condition: Condition) =>
  condition.type === "state" ? !condition.select && [condition.above, condition.below].every((each) => typeof (each ?? 0) === "number") : ["time", "day", "sun"].includes(condition.type);

/** A condition on a device is worded with its labels. The server's own reason knows only keys. */
export function reasonText(live: LiveHome, { stopped_by, reason }: Run): string | null {
  if (!stopped_by) return reason;
  const requirement = `It only runs if ${conditionText(live, stopped_by)}.`;
  const reasonAddsDetail = stopped_by.type !== "state" || typeof stopped_by.equals !== "boolean" || !reason?.includes(" was ");
  return reasonAddsDetail && hasOwnReason(stopped_by) ? `${requirement} ${reason}` : requirement;
}

/** "Bath: humidity 71%; Hall: humidity 52%" */
export function seenText(live: LiveHome, seen: Schemas["SeenValue"][]): string {
  const texts = seen.map(({ device_id, property, value }) => {
    const name = leadingName(live, device_id);
    if (property === null) return `${name}: ${value === null ? "no change on record" : `last changed by ${CHANGERS[value as keyof typeof CHANGERS] ?? "the system"}`}`;
    return `${name}: ${value === null ? "not reported" : valuesText(live, device_id, { [property]: value })}`;
  });
  return texts.join("; ");
}
