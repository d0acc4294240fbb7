// The power that a device draws, from all its readings in watts.
import type { Device, Property } from "../api/types";

const WATTS_IN: Record<string, number> = { mW: 0.001, W: 1, w: 1, kW: 1e3, kw: 1e3, KW: 1e3, MW: 1e6 };
/** In watts too, but not what is drawn now. */
const OTHER_QUANTITY =
  /^(mean|average|avg|min|max|peak|limit|threshold|rated|rating|reactive|apparent|produced|production|generated|generation|returned|injected|export|exported|solar|pv)$/;
const FILLER = /^(power|active|act|watts?|k?w|phase|ph|channel|ch)$/;
const TOTAL = /^(total|sum|all|ab)$/;
const PART = /^([abcxyz]|left|right|\d+)$/;
const FIRST_PART = /^([ax]|left|0|1)$/;

interface Reading {
  key: string;
  factor: number;
  isTotal: boolean;
  /** The words of its key that say what it measures, such as `em`, `0` and `b`. */
  words: string[];
}

function readingOf({ key, kind, unit, meaning, writable }: Property): Reading[] {
  const all = key.replace(/([a-z])([A-Z])/g, "$1_$2").toLowerCase().replace(/(?<![a-z])[lp](?=\d)/g, "").match(/[a-z]+|\d+/g) ?? [];
  const factor = Object.hasOwn(WATTS_IN, unit ?? "") ? WATTS_IN[unit!] : undefined;
  const isPower = meaning ? meaning === "power" : factor && !writable && !all.some((word) => OTHER_QUANTITY.test(word));
  if (kind !== "number" || !isPower) return [];
  return [{ key, factor: factor ?? 1, isTotal: all.some((word) => TOTAL.test(word)), words: all.filter((word) => !FILLER.test(word) && !TOTAL.test(word)) }];
}

/** The words that `part` has beyond those of `whole`, if it has all of those. */
function extraWords(whole: Reading, part: Reading): string[] | undefined {
  const extra = [...part.words];
  const hasAll = whole.words.every((word) => extra.includes(word) && extra.splice(extra.indexOf(word), 1));
  return hasAll ? extra : undefined;
}

/** The readings that `whole` already includes. */
function partsOf(whole: Reading, readings: Reading[]): Reading[] {
  const extras = readings.map((each) => extraWords(whole, each));
  if (whole.isTotal) return readings.filter((each, at) => extras[at] && (extras[at].length > 0 || !each.isTotal));
  // Beside `power_b` and `power_c` alone, `power` is the first phase and not the total.
  const numbered = extras.map((words) => (words?.length === 1 && PART.test(words[0]!) ? words[0] : undefined));
  return numbered.some((word) => word && FIRST_PART.test(word)) ? readings.filter((_, at) => numbered[at]) : [];
}

// A device keeps its array of properties from one reading to the next.
const cache = new WeakMap<Property[], (Reading & { includedIn: string[] })[]>();

function readingsOf(properties: Property[]) {
  if (!cache.has(properties)) {
    const readings = properties.flatMap(readingOf);
    const parts = readings.map((each) => partsOf(each, readings));
    cache.set(properties, readings.map((each) => ({ ...each, includedIn: readings.filter((_, at) => parts[at]!.includes(each)).map(({ key }) => key) })));
  }
  return cache.get(properties)!;
}

/** Channels add up. Phases count only while their total has no value. */
export function wattsOf({ properties, state }: Pick<Device, "properties" | "state">): number | undefined {
  const hasValue = (key: string) => typeof state[key] === "number";
  const counted = readingsOf(properties).filter((each) => hasValue(each.key) && !each.includedIn.some(hasValue));
  return counted.length ? counted.reduce((sum, each) => sum + Number(state[each.key]) * each.factor, 0) : undefined;
}
