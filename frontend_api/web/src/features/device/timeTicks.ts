// The time axis, by the home's clock. uPlot's own ticks slip by an hour around a change of the browser's clock.
import { DAY, formatTime, HOUR, MINUTE, offsetAt, whenClocksShow } from "../../ui/localTime";
import type { TimeRange } from "./readings";

const MONTH = 30 * DAY;
const times = (unit: number, ...counts: number[]) => counts.map((count) => count * unit);
const INTERVALS = [...times(1, 1, 2, 5, 15, 30), ...times(MINUTE, 1, 2, 5, 10, 15, 30), ...times(HOUR, 1, 2, 3, 6, 12), ...times(DAY, 1, 2, 3, 7, 14), ...times(MONTH, 1, 2, 3, 6, 12, 24, 60)];

function multiples(of: number, from: number, to: number): number[] {
  const first = Math.ceil(from / of);
  return Array.from({ length: Math.floor(to / of) - first + 1 }, (_, index) => (first + index) * of);
}

/** About `count` at most: each one's time and label. */
export function timeTicks([start, end]: TimeRange, timeZone: string, count: number): [number, string][] {
  const interval = INTERVALS.find((each) => (end - start) / each <= count) ?? INTERVALS.at(-1)!;
  const offset = offsetAt(start, timeZone);
  const [from, to] = [start + offset, end + offset + HOUR];
  const monthAt = (ts: number) => new Date(ts * 1000).getUTCFullYear() * 12 + new Date(ts * 1000).getUTCMonth();
  const ticks =
    interval <= HOUR
      ? multiples(interval, from, end + offset).map((shown) => shown - offset)
      : interval < MONTH
        ? multiples(interval, from, to).map((shown) => whenClocksShow(shown, timeZone))
        : multiples(interval / MONTH, monthAt(from), monthAt(to)).map((month) => whenClocksShow(Date.UTC(Math.floor(month / 12), month % 12) / 1000, timeZone));

  function styleAt(ts: number): Intl.DateTimeFormatOptions {
    if (interval >= MONTH) return { month: "short", year: "numeric" };
    if (interval >= DAY || (ts + offsetAt(ts, timeZone)) % DAY === 0) return { day: "numeric", month: "short" };
    return { timeStyle: interval < MINUTE ? "medium" : "short" };
  }
  return ticks.filter((ts) => start <= ts && ts <= end).map((ts) => [ts, formatTime(ts, timeZone, styleAt(ts))]);
}
