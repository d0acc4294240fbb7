// From a device's history to what a chart draws.
import { get, getAll, type Page } from "../../api/client";
import type { Device, Property, Schemas } from "../../api/types";

export type TimeRange = [start: number, end: number];
type Point = Schemas["Point"];
type Line = (number | null)[];

export interface Series {
  property: Property;
  timeRange: TimeRange;
  /** A setting keeps its value between reports; a measurement does not. */
  stepped: boolean;
  /** Times, then values, and for a summary the highest and lowest of each step. `null` is a gap. */
  lines: [number[], Line, Line, Line];
}

const BUCKETS = 300;
const MAX_RAW_RANGE_S = 2 * 3600;
// An interval this many times the median means that the device was silent.
const GAP_FACTOR = 5;
const MIN_GAP_S = 60;

export async function loadSeries(device: Device, property: Property, timeRange: TimeRange): Promise<Series> {
  const path = `/devices/${device.id}/history`;
  const [from, to] = timeRange.map((ts) => new Date(ts * 1000).toISOString()) as [string, string];
  const query = { property: property.key, from, to };
  const stepped = property.kind === "boolean" || property.writable;
  // The mean of a step would be held as if it had been the last value, so prefer each report.
  const raw = stepped || timeRange[1] - timeRange[0] <= MAX_RAW_RANGE_S ? await get<Page<Point>>(`${path}?${new URLSearchParams(query)}`) : null;
  const step_s = String(Math.ceil((timeRange[1] - timeRange[0]) / BUCKETS));
  const points = raw && raw.next === null ? raw.items : await getAll<Point>(path, { ...query, step_s });
  const onlineUntil = device.online ? timeRange[1] : Math.min(timeRange[1], Date.parse(device.last_seen ?? from) / 1000);
  return { property, timeRange, stepped, lines: linesOf(points, stepped, onlineUntil) };
}

function linesOf(points: Point[], stepped: boolean, onlineUntil: number): Series["lines"] {
  const times = points.map((each) => Date.parse(each.ts) / 1000);
  const intervals = times.slice(1).map((ts, index) => ts - times[index]!);
  const median = intervals.toSorted((a, b) => a - b)[Math.floor((intervals.length - 1) / 2)] ?? Infinity;
  const lines: Series["lines"] = [[], [], [], []];
  const add = (ts: number, ...values: Line) => lines.forEach((line, index) => (line as Line).push(index ? (values[index - 1] ?? null) : ts));
  points.forEach(({ value, min, max }, index) => {
    if (!stepped && index && intervals[index - 1]! > Math.max(GAP_FACTOR * median, MIN_GAP_S)) add(times[index - 1]! + intervals[index - 1]! / 2);
    add(times[index]!, Number(value), max ?? null, min ?? null);
  });
  if (stepped && points.length && onlineUntil > times.at(-1)!) add(onlineUntil, lines[1].at(-1)!);
  return lines;
}
