// Reads one property's history: summaries, and the single readings around a moment.
import { get, getAll, type Page } from "../../api/client";
import type { Device, Point, Property } from "../../api/types";
import { DAY, MINUTE } from "../../ui/localTime";

export type TimeRange = [start: number, end: number];

export interface Source {
  device: Device;
  property: Property;
  /** The home's. */
  timeZone: string;
}

/** What the parts of the page that show history are given. */
export interface HistoryProps {
  device: Device;
  revision: number;
  onRevised: () => void;
}

/** Readings are timed to the microsecond, which a `Date` would lose. */
export const TICK = 1e-6;

export const secondsOf = (ts: string) => Date.parse(ts.replace(/\.\d+/, "")) / 1000 + Number(/\.\d+/.exec(ts)?.[0] ?? 0);

function timeText(seconds: number): string {
  const micros = Math.round(Math.max(seconds, 0) * 1e6);
  return new Date(Math.floor(micros / 1000)).toISOString().replace("Z", `${String(micros % 1000).padStart(3, "0")}Z`);
}

const pathOf = ({ device }: Source) => `/devices/${device.id}/history`;
const queryOf = ({ property }: Source, [start, end]: TimeRange) => ({ property: property.key, from: timeText(start), ...(end < Infinity && { to: timeText(end) }) });
const getPage = (source: Source, range: TimeRange, more: Record<string, string>) => get<Page<Point>>(`${pathOf(source)}?${new URLSearchParams({ ...queryOf(source, range), ...more })}`);

/** Both ends are included. Without a step, the points are single readings. */
export const getPoints = (source: Source, range: TimeRange, step: Record<string, string> = {}) => getAll<Point>(pathOf(source), { ...queryOf(source, range), ...step });

/** Up to `count`, and none only if there are none. */
export async function firstReadings(source: Source, range: TimeRange, count: number): Promise<Point[]> {
  const limit = String(count);
  let page = await getPage(source, range, { limit });
  while (!page.items.length && page.next !== null) page = await getPage(source, range, { limit, cursor: page.next });
  return page.items;
}

/** Up to `count`, and none only if there are none. History is listed oldest first, so this looks back in growing strides. */
export async function readingsBefore(source: Source, ts: number, count: number): Promise<Point[]> {
  const found: Point[] = [];
  let [end, stride] = [ts - TICK, 15 * MINUTE];
  while (end > 0 && found.length < count && !(found.length && ts - end > DAY)) {
    const page = await getPage(source, [end - stride, end], { limit: "1000" });
    if (page.next !== null && stride > 1) {
      stride /= 4;
    } else {
      found.unshift(...page.items);
      end -= stride + TICK;
      stride *= 8;
    }
  }
  return found.slice(-count);
}
