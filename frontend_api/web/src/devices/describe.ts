// How a device is put into words. All of it comes from its properties, so a new type needs no code.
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
const LOW_BATTERY_PERCENT = 15;
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const SMALL_NUMBER = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 2 });
const LARGE_NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });

export function labelOf(property: Property): string {
  const words = property.key.replace(/[_-]/g, " ");
  return property.name ?? words[0]!.toUpperCase() + words.slice(1);
}

function wordsFor(property: Property): [string, string] | undefined {
  if (property.meaning === "alarm") return ["Clear", "Alarm"];
  if (Object.hasOwn(WORDS, property.key)) return WORDS[property.key];
  return property.key.endsWith("_on") ? WORDS.on : undefined;
}

export function quantity(value: number, unit?: string | null): string {
  const size = Math.abs(value);
  const digits = (size < 1 ? SMALL_NUMBER : size < 1000 ? NUMBER : LARGE_NUMBER).format(value);
  return !unit ? digits : unit === "%" ? `${digits}%` : `${digits}\u00a0${unit}`;
}

export function textOf(property: Property, value: Value | undefined): string {
  if (typeof value === "boolean") return (wordsFor(property) ?? ["No", "Yes"])[+value]!;
  if (typeof value === "number") return quantity(value, property.unit);
  return typeof value === "string" ? value : "–";
}

export function numberOf(device: Device, wanted: (property: Property) => boolean): number | undefined {
  const value = device.state[device.properties.find(wanted)?.key ?? ""];
  return typeof value === "number" ? value : undefined;
}

/** What the control on its tile sets. */
export function mainProperty(device: Device): Property | undefined {
  const writable = device.properties.filter((each) => each.writable && each.key !== "child_lock");
  return ["boolean", "number", "enum"].flatMap((kind) => writable.filter((each) => each.kind === kind))[0];
}

const isAside = (property: Property) => ["battery", "battery_low", "energy"].includes(property.meaning ?? "") || property.key === "linkquality";

/** A sensor's first measurement, which its tile shows large in place of a control. */
export function headlineProperty(device: Device): Property | undefined {
  const first = device.properties.find((each) => each.key in device.state && !isAside(each));
  return first?.kind === "number" && !mainProperty(device) ? first : undefined;
}

export function summaryOf(device: Device, { besides }: { besides?: Property } = {}): string {
  const main = mainProperty(device);
  const isOff = main && device.state[main.key] === false;
  const telling = device.properties.filter(
    (each) => each.key in device.state && each !== besides && !isAside(each) && !(isOff && each !== main && (each.writable || !device.state[each.key])),
  );
  const parts = telling.slice(0, 2).map((each) => {
    const text = textOf(each, device.state[each.key]);
    // Beside the setting, a measurement in the same unit needs telling apart.
    if (besides?.writable && each.unit && each.unit === besides.unit) return `Now ${text}`;
    return each.unit || (each.kind === "boolean" && wordsFor(each)) ? text : `${labelOf(each)}: ${text}`;
  });
  if (parts.length) return parts.join(" · ");
  if (besides && besides.key in device.state) return labelOf(besides);
  return device.type === "hub" ? "Connected" : "No readings yet";
}

const flags = (device: Device, meaning: Property["meaning"]) => device.properties.some((each) => each.meaning === meaning && device.state[each.key] === true);

export const isAlarmed = (device: Device) => flags(device, "alarm");
export const isOpen = ({ state }: Device) => state.open === true || state.contact === false;
export const hasLowBattery = (device: Device) =>
  flags(device, "battery_low") || (numberOf(device, (each) => each.meaning === "battery") ?? 100) <= LOW_BATTERY_PERCENT;

export function toneOf(device: Device): "offline" | "alarm" | "active" | "calm" {
  const { state } = device;
  if (isAlarmed(device)) return "alarm";
  if (!device.online) return "offline";
  if ("locked" in state) return state.locked ? "calm" : "active";
  const main = mainProperty(device);
  return (main && state[main.key] === true) || isOpen(device) || state.heating === true ? "active" : "calm";
}

export { iconOf } from "./looks";
