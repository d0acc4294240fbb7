// From a device's history to the steps that a chart draws.
import { addDays, dateAt, DAY, HOUR, midnight, MINUTE, offsetAt } from "../../ui/localTime";
import { firstReadings, getPoints, secondsOf, type Source, TICK, type TimeRange } from "./readings";

export interface Step {
  start: number;
  end: number;
  mean: number;
  min: number;
  max: number;
  /** With 0, an earlier value held through it. */
  readings: number;
}

/** Seconds, or a part of the home's calendar. */
type StepSize = number | "hour" | "day" | "week";

export interface Series extends Source {
  timeRange: TimeRange;
  stepSize: StepSize;
  /** No value held between two that do not meet: the device was offline, or had no reading. */
  steps: Step[];
  /** The steps are longer than the range asks for, because single readings are no longer kept. */
  hasExpired?: boolean;
}

// Each divides a quarter of an hour, so its steps start on round times in every zone.
const SHORT_STEPS_S = [1, 2, 5, 15, 30, MINUTE, 3 * MINUTE, 5 * MINUTE, 15 * MINUTE];
const MAX_SHORT_STEPS = 300;
const MAX_CALENDAR_STEPS = 1100;

/** The server makes short steps from single readings, which is quick for a few days only. */
function stepSizeFor(length: number): StepSize {
  const short = SHORT_STEPS_S.find((size) => length / size <= MAX_SHORT_STEPS);
  return short ?? (length / HOUR <= MAX_CALENDAR_STEPS ? "hour" : length / DAY <= MAX_CALENDAR_STEPS ? "day" : "week");
}

export async function loadSeries(source: Source, timeRange: TimeRange): Promise<Series> {
  const stepSize = stepSizeFor(timeRange[1] - timeRange[0]);
  const steps = await loadSteps(source, timeRange, stepSize);
  if (typeof stepSize !== "number" || !(await hasExpired(source, steps))) return { ...source, timeRange, stepSize, steps };
  // Short steps would each repeat their hour's lowest and highest.
  const hourOf = (ts: number) => ts - ((ts + offsetAt(ts, source.timeZone)) % HOUR);
  const hours: TimeRange = [Math.round(hourOf(timeRange[0])), Math.min(Math.round(hourOf(timeRange[1] - TICK)) + HOUR, Date.now() / 1000)];
  return { ...source, timeRange: hours, stepSize: "hour", steps: await loadSteps(source, hours, "hour"), hasExpired: true };
}

/** The oldest readings go first, and none within a day. */
async function hasExpired(source: Source, steps: Step[]): Promise<boolean> {
  const oldest = steps.find((step) => step.readings);
  if (!oldest || oldest.start > Date.now() / 1000 - DAY) return false;
  return !(await firstReadings(source, [oldest.start, oldest.end], 1)).length;
}

export async function loadSteps(source: Source, [from, to]: TimeRange, size: StepSize): Promise<Step[]> {
  const points = await getPoints(source, [from, to - TICK], typeof size === "number" ? { step_s: String(size) } : { step: size });
  const starts = points.map((point) => secondsOf(point.ts));
  return points.map(({ value, min, max, readings }, index) => ({
    start: Math.max(starts[index]!, from),
    end: Math.min(endOf(starts[index]!, size, source.timeZone), starts[index + 1] ?? to),
    mean: Number(value),
    min: min!,
    max: max!,
    readings: readings!,
  }));
}

function endOf(start: number, size: StepSize, timeZone: string): number {
  if (size === "day" || size === "week") return midnight(addDays(dateAt(start, timeZone), size === "day" ? 1 : 7), timeZone);
  return start + (size === "hour" ? HOUR : size);
}

/** The steps, split at each gap. */
export function runsOf(steps: Step[]): Step[][] {
  const runs: Step[][] = [];
  steps.forEach((step, index) => (step.start === steps[index - 1]?.end ? runs.at(-1)!.push(step) : runs.push([step])));
  return runs;
}

export const middleOf = (step: Step) => (step.start + step.end) / 2;
