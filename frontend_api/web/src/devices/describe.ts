// How a device is shown. All of it comes from its properties, so an unknown type needs no code.
import {
  mdiChip, mdiDoor, mdiDoorOpen, mdiFlash, mdiGestureTapButton, mdiHubOutline, mdiLightbulb, mdiLock,
  mdiLockOpenVariant, mdiMotionSensor, mdiPowerSocketEu, mdiSmokeDetectorVariant, mdiThermometer,
  mdiThermostat, mdiWaterAlert, mdiWindowShutter,
} from "@mdi/js";
import type { Device, Property, Value } from "../api/types";

const WORDS: Record<string, [string, string]> = {
  on: ["Off", "On"],
  state: ["Off", "On"],
  locked: ["Unlocked", "Locked"],
  open: ["Closed", "Open"],
  contact: ["Open", "Closed"],
  occupancy: ["Empty", "Occupied"],
  heating: ["Idle", "Heating"],
};
const ICONS: [RegExp, string][] = [
  [/lock/, mdiLock],
  [/brightness/, mdiLightbulb],
  [/target_temperature|setpoint/, mdiThermostat],
  [/cover|position/, mdiWindowShutter],
  [/smoke/, mdiSmokeDetectorVariant],
  [/leak|flood/, mdiWaterAlert],
  [/\bopen\b|contact/, mdiDoor],
  [/\bon\b|_on\b|\bstate/, mdiPowerSocketEu],
  [/action|input/, mdiGestureTapButton],
  [/temperature/, mdiThermometer],
  [/occupancy/, mdiMotionSensor],
  [/power|energy/, mdiFlash],
];
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const SMALL_NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 3 });

export function labelOf(property: Property): string {
  const words = property.key.replace(/[_-]/g, " ");
  return property.name ?? words[0]!.toUpperCase() + words.slice(1);
}

function wordsFor(property: Property): [string, string] | undefined {
  if (property.meaning === "alarm") return ["Clear", "Alarm"];
  return WORDS[property.key] ?? (property.key.endsWith("_on") ? WORDS.on : undefined);
}

export function textOf(property: Property, value: Value | undefined): string {
  if (value === undefined) return "–";
  if (typeof value === "boolean") return (wordsFor(property) ?? ["No", "Yes"])[+value]!;
  if (typeof value === "string") return value;
  return [(Math.abs(value) < 1 ? SMALL_NUMBER : NUMBER).format(value), property.unit].join("\u00a0").trim();
}

export function mainProperty(device: Device): Property | undefined {
  const writable = device.properties.filter((each) => each.writable);
  return ["boolean", "number", "enum"].flatMap((kind) => writable.filter((each) => each.kind === kind))[0];
}

export function summaryOf(device: Device): string {
  const main = mainProperty(device);
  const telling = device.properties.filter(
    (each) =>
      each.key in device.state &&
      (each !== main || each.kind === "boolean") &&
      !["battery", "battery_low", "energy"].includes(each.meaning ?? "") &&
      !(main && device.state[main.key] === false && each !== main && each.writable),
  );
  const parts = telling.slice(0, 3).map((each) => {
    const value = device.state[each.key];
    const speaksForItself = each.unit || (each.kind === "boolean" && wordsFor(each));
    return speaksForItself ? textOf(each, value) : `${labelOf(each)}: ${textOf(each, value)}`;
  });
  return parts.join(" · ") || (device.type === "hub" ? "Connected" : "No readings yet");
}

export function iconOf(device: Device): string {
  if (device.type === "hub") return mdiHubOutline;
  if (device.state.locked === false) return mdiLockOpenVariant;
  if (device.state.open === true) return mdiDoorOpen;
  const keys = device.properties.map((each) => each.key.replace("child_lock", "")).join(" ");
  return ICONS.find(([pattern]) => pattern.test(keys))?.[1] ?? mdiChip;
}

export function toneOf(device: Device): "offline" | "alarm" | "active" | "calm" {
  const { state } = device;
  if (device.properties.some((each) => each.meaning === "alarm" && state[each.key] === true)) return "alarm";
  if (!device.online) return "offline";
  if ("locked" in state) return state.locked ? "calm" : "active";
  const main = mainProperty(device);
  return (main && state[main.key] === true) || state.open || state.heating ? "active" : "calm";
}
