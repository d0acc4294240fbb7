// The clock and calendar of a home, whose zone may not be the browser's. Times are Unix seconds, and dates YYYY-MM-DD.
export const [MINUTE, HOUR, DAY] = [60, 3600, 86400];

const formats = new Map<string, Intl.DateTimeFormat>();

/** Making a format is slow, and a chart needs one for each of its steps. */
function cachedFormat(locale: string | undefined, options: Intl.DateTimeFormatOptions) {
  const key = JSON.stringify([locale, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, options));
  return formats.get(key)!;
}

export const formatTime = (ts: number, timeZone: string, options: Intl.DateTimeFormatOptions) => cachedFormat(undefined, { ...options, timeZone }).format(ts * 1000);

export const formatTimeRange = (start: number, end: number, timeZone: string, options: Intl.DateTimeFormatOptions) =>
  cachedFormat(undefined, { ...options, timeZone }).formatRange(start * 1000, end * 1000);

/** How many seconds the zone's clocks are ahead of UTC. */
export function offsetAt(ts: number, timeZone: string): number {
  const name = cachedFormat("en", { timeZone, timeZoneName: "longOffset" }).format(ts * 1000);
  const [, sign, hours = 0, minutes = 0] = /GMT([+−-])(\d+):(\d+)/.exec(name) ?? [];
  return (sign === "+" ? 1 : -1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

/** When the zone's clocks show what those of UTC show at `shown`: the first time if twice, and just after if never. */
export function whenClocksShow(shown: number, timeZone: string): number {
  const candidates = [shown - DAY, shown + DAY].map((near) => shown - offsetAt(near, timeZone));
  return candidates.find((ts) => ts + offsetAt(ts, timeZone) === shown) ?? candidates[0]!;
}

const utcDate = (ts: number) => new Date(ts * 1000).toISOString().slice(0, 10);

export const dateAt = (ts: number, timeZone: string) => utcDate(ts + offsetAt(ts, timeZone));
export const addDays = (date: string, days: number) => utcDate(Date.parse(date) / 1000 + days * DAY);
export const midnight = (date: string, timeZone: string) => whenClocksShow(Date.parse(date) / 1000, timeZone);

/** Empty if the browser's clock shows the same, in summer and in winter. */
export function zoneNote(timeZone: string): string {
  const isSame = [0, 182].map((days) => Date.now() / 1000 - days * DAY).every((ts) => offsetAt(ts, timeZone) === -MINUTE * new Date(ts * 1000).getTimezoneOffset());
  return isSame ? "" : `Dates and times are the home's (${timeZone.replace(/_/g, " ")}).`;
}
