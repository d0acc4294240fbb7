import { mdiChevronLeft, mdiChevronRight, mdiMagnifyMinusOutline, mdiMagnifyPlusOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import type { Property } from "../../api/types";
import { labelOf } from "../../devices/describe";
import { useHome } from "../../live/home";
import { Card, IconButton } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { DAY, HOUR, zoneNote } from "../../ui/localTime";
import { SegmentedControl } from "../../ui/SegmentedControl";
import { Chart } from "./Chart";
import type { HistoryProps, TimeRange } from "./readings";
import { showReadings } from "./ReadingsDialog";
import { loadSeries } from "./series";
import { StruckReadings } from "./StruckReadings";

const PERIODS = [[HOUR, "Hour"], [DAY, "Day"], [7 * DAY, "Week"], [30 * DAY, "Month"], [365 * DAY, "Year"]] as const;
const [MIN_RANGE_S, MAX_RANGE_S] = [10, 3660 * DAY];
const [REFRESH_MS, LONG_REFRESH_MS] = [15_000, 60_000];

const now = () => Date.now() / 1000;

export function History(props: HistoryProps) {
  const chartable = ["number", "boolean"].flatMap((kind) => props.device.properties.filter((each) => each.kind === kind));
  return chartable.length ? <HistoryCard {...props} chartable={chartable} /> : null;
}

function HistoryCard({ chartable, ...props }: HistoryProps & { chartable: Property[] }) {
  const { device, revision, onRevised } = props;
  const live = useHome();
  const timeZone = live.home.value!.timezone;
  const [key, setKey] = useState(chartable.find((each) => each.key in device.state)?.key);
  // A number is the last so many seconds, and moves with the clock. A range is fixed.
  const [period, setPeriod] = useState<number | TimeRange>();
  const property = chartable.find((each) => each.key === key) ?? chartable[0]!;
  const source = { device, property, timeZone };

  async function load() {
    const last = (length: number) => loadSeries(source, [now() - length, now()]);
    if (period) return Array.isArray(period) ? loadSeries(source, period) : last(period);
    // A new device's few minutes would be a sliver at the edge of a day.
    const day = await last(DAY);
    return (day.steps[0]?.start ?? 0) > now() - HOUR ? last(HOUR) : day;
  }
  const refreshMs = Array.isArray(period) ? undefined : (period ?? DAY) > DAY ? LONG_REFRESH_MS : REFRESH_MS;
  const series = useLoad(load, [property.key, property.key in device.state, period, timeZone, revision], refreshMs);
  // One property's chart must not stand under another's name.
  const data = series.data?.property.key === property.key ? series.data : undefined;
  const notes = [data?.hasExpired && "This shows hourly summaries, because the oldest single readings of this period are no longer kept.", zoneNote(timeZone)].filter(Boolean);

  const [start, end] = Array.isArray(period) ? period : (series.data?.timeRange ?? [now() - DAY, now()]);
  function panAndZoom(by: number, scale: number) {
    const length = Math.min(Math.max((end - start) * scale, MIN_RANGE_S), MAX_RANGE_S);
    const until = Math.min((start + end + length) / 2 + by * length, now());
    setPeriod([until - length, until]);
  }
  const choices = (
    <div class="actions chart-choices">
      {chartable.length > 1 && (
        <select aria-label="Property to chart" value={property.key} onChange={(event) => setKey(event.currentTarget.value)}>
          {chartable.map((each) => (
            <option value={each.key}>{labelOf(each)}</option>
          ))}
        </select>
      )}
      <SegmentedControl<number> label="Period" options={PERIODS} value={Array.isArray(period) ? undefined : (period ?? Math.round(end - start))} onChange={setPeriod} />
    </div>
  );
  return (
    <Card title="History" action={choices}>
      <div class="history">
        <Loaded from={{ ...series, data }}>
          {(shown) =>
            shown.steps.length ? (
              <Chart series={shown} onZoom={([from, to]) => setPeriod([Math.min(from, to - MIN_RANGE_S), to])} onShowReadings={(sought) => showReadings({ live, source, onRevised }, sought)} />
            ) : (
              <p class="chart blank">No readings in this period.</p>
            )
          }
        </Loaded>
        <div class="chart-tools">
          <IconButton icon={mdiChevronLeft} label="Earlier" onClick={() => panAndZoom(-0.5, 1)} />
          <IconButton icon={mdiMagnifyMinusOutline} label="Zoom out" onClick={() => panAndZoom(0, 2)} />
          <IconButton icon={mdiMagnifyPlusOutline} label="Zoom in, or drag across the chart" onClick={() => panAndZoom(0, 0.5)} />
          <IconButton icon={mdiChevronRight} label="Later" onClick={() => panAndZoom(0.5, 1)} />
        </div>
      </div>
      {notes.length > 0 && <small class="muted">{notes.join(" ")}</small>}
      <StruckReadings {...props} />
    </Card>
  );
}
