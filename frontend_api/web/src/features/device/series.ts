// From a device's history to what a chart draws.
import { all, get, type Page } from "../../api/client";
import type { Device, Property, Schemas } from "../../api/types";

export type Span = [start: number, end: number];
type Point = Schemas["Point"];
type Line = (number | null)[];

export interface Series {
  property: Property;
  span: Span;
  /** A setting keeps its value between reports; a measurement does not. */
  holds: boolean;
  /** Times, then values, and for a summary the highest and lowest of each step. `null` is a gap. */
  lines: [number[], Line, Line, Line];
}

const STEPS = 300;
const RAW_UP_TO_S = 2 * 3600;
// A pause this many times the usual one means that the device was silent.
const GAP_FACTOR = 5;
const SHORTEST_GAP_S = 60;

export async function loadSeries(device: Device, property: Property, span: Span): Promise<Series> {
  const path = `/devices/${device.id}/history`;
  const [from, to] = span.map((ts) => new Date(ts * 1000).toISOString()) as [string, string];
  const query = { property: property.key, from, to };
  const holds = property.kind === "boolean" || property.writable;
  // The mean of a step would be held as if it had been the last value, so prefer each report.
  const raw = holds || span[1] - span[0] <= RAW_UP_TO_S ? await get<Page<Point>>(`${path}?${new URLSearchParams(query)}`) : null;
  const step_s = String(Math.ceil((span[1] - span[0]) / STEPS));
  const points = raw && raw.next === null ? raw.items : await all<Point>(path, { ...query, step_s });
  const heardUntil = device.online ? span[1] : Math.min(span[1], Date.parse(device.last_seen ?? from) / 1000);
  return { property, span, holds, lines: linesOf(points, holds, heardUntil) };
}

function linesOf(points: Point[], holds: boolean, heardUntil: number): Series["lines"] {
  const times = points.map((each) => Date.parse(each.ts) / 1000);
  const pauses = times.slice(1).map((ts, index) => ts - times[index]!);
  const usual = pauses.toSorted((a, b) => a - b)[Math.floor((pauses.length - 1) / 2)] ?? Infinity;
  const lines: Series["lines"] = [[], [], [], []];
  const add = (ts: number, ...values: Line) => lines.forEach((line, index) => (line as Line).push(index ? (values[index - 1] ?? null) : ts));
  points.forEach(({ value, min, max }, index) => {
    if (!holds && index && pauses[index - 1]! > Math.max(GAP_FACTOR * usual, SHORTEST_GAP_S)) add(times[index - 1]! + pauses[index - 1]! / 2);
    add(times[index]!, Number(value), max ?? null, min ?? null);
  });
  if (holds && points.length && heardUntil > times.at(-1)!) add(heardUntil, lines[1].at(-1)!);
  return lines;
}
