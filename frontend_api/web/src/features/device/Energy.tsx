import { useState } from "preact/hooks";
import { getAll } from "../../api/client";
import type { Device, Property, Schemas } from "../../api/types";
import { formatQuantity } from "../../devices/describe";
import { useHome } from "../../live/home";
import { Card } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { SegmentedControl } from "../../ui/SegmentedControl";

const PERIODS = [[7, "7 days"], [30, "30 days"]] as const;
const DAY = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short", timeZone: "UTC" });
const dayName = (date: string) => DAY.format(new Date(date));

/** The home's last days, as YYYY-MM-DD, oldest first. */
function lastDays(count: number, timeZone: string): string[] {
  const today = Date.parse(new Intl.DateTimeFormat("sv", { timeZone }).format());
  return Array.from({ length: count }, (_, index) => new Date(today - (count - 1 - index) * 86_400_000).toISOString().slice(0, 10));
}

export function Energy({ device, meter }: { device: Device; meter: Property }) {
  const { timezone } = useHome().home.value!;
  const [length, setLength] = useState<number>(7);
  const days = useLoad(() => getAll<Schemas["EnergyDay"]>(`/devices/${device.id}/energy`, { property: meter.key }), [meter.key], 60_000);
  return (
    <Card title="Daily energy" action={<SegmentedControl<number> label="Days" options={PERIODS} value={length} onChange={setLength} />}>
      <Loaded from={days}>{(measured) => <Bars dates={lastDays(length, timezone)} measured={measured} />}</Loaded>
    </Card>
  );
}

function Bars({ dates, measured }: { dates: string[]; measured: Schemas["EnergyDay"][] }) {
  const shown = measured.filter((day) => dates.includes(day.date));
  if (!shown.length) return <p class="muted">No energy was measured on these days. It takes two readings of the meter.</p>;
  const { unit } = shown[0]!;
  const peak = Math.max(...shown.map((day) => day.value));
  const today = shown.find((day) => day.date === dates.at(-1));
  return (
    <>
      <dl class="stats">
        <div>
          <dt>Today</dt>
          <dd>{today ? formatQuantity(today.value, unit) : "–"}</dd>
        </div>
        <div>
          <dt>Last {dates.length} days</dt>
          <dd>{formatQuantity(shown.reduce((sum, day) => sum + day.value, 0), unit)}</dd>
        </div>
      </dl>
      <ol class={dates.length > 7 ? "bars many" : "bars"}>
        {dates.map((date) => {
          const day = shown.find((each) => each.date === date);
          const text = `${dayName(date)}: ${day ? `${day.estimated ? "about " : ""}${formatQuantity(day.value, unit)}` : "no data"}`;
          return (
            <li title={text} aria-label={text}>
              {day && <b>{formatQuantity(day.value)}</b>}
              {day && <i class={day.estimated ? "estimated" : undefined} style={{ height: `${(100 * day.value) / (peak || 1)}px` }} />}
              <small>{dates.length > 7 ? dayName(date) : WEEKDAY.format(new Date(date))}</small>
            </li>
          );
        })}
      </ol>
      {shown.some((day) => day.estimated) && <small class="muted">A pale bar is an estimate: the meter was silent for a while.</small>}
    </>
  );
}
