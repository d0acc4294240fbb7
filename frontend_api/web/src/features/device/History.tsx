import { mdiChevronLeft, mdiChevronRight, mdiMagnifyMinusOutline, mdiMagnifyPlusOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import type { Device, Property } from "../../api/types";
import { labelOf } from "../../devices/describe";
import { Card, IconButton } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { SegmentedControl } from "../../ui/SegmentedControl";
import { Chart } from "./Chart";
import { loadSeries, type TimeRange } from "./series";

const [HOUR, DAY] = [3600, 86400];
const PERIODS = [[HOUR, "Hour"], [DAY, "Day"], [7 * DAY, "Week"], [30 * DAY, "Month"]] as const;
const [MIN_RANGE_S, MAX_RANGE_S] = [10, 3660 * DAY];
const REFRESH_MS = 15_000;

const now = () => Date.now() / 1000;

export function History({ device }: { device: Device }) {
  const chartable = ["number", "boolean"].flatMap((kind) => device.properties.filter((each) => each.kind === kind));
  return chartable.length ? <HistoryCard device={device} chartable={chartable} /> : null;
}

function HistoryCard({ device, chartable }: { device: Device; chartable: Property[] }) {
  const [key, setKey] = useState<string>();
  // A number is the last so many seconds, and moves with the clock. A range is fixed.
  const [period, setPeriod] = useState<number | TimeRange>();
  const property = chartable.find((each) => each.key === key) ?? chartable[0]!;

  async function load() {
    const last = (length: number) => loadSeries(device, property, [now() - length, now()]);
    if (period) return Array.isArray(period) ? loadSeries(device, property, period) : last(period);
    // A new device's few minutes would be a sliver at the edge of a day.
    const day = await last(DAY);
    return day.lines[0][0]! > now() - HOUR ? last(HOUR) : day;
  }
  const series = useLoad(load, [property.key, period], Array.isArray(period) ? undefined : REFRESH_MS);

  const [start, end] = Array.isArray(period) ? period : (series.data?.timeRange ?? [now() - DAY, now()]);
  function panAndZoom(by: number, scale: number) {
    const length = Math.min(Math.max((end - start) * scale, MIN_RANGE_S), MAX_RANGE_S);
    const until = Math.min((start + end + length) / 2 + by * length, now());
    setPeriod([until - length, until]);
  }
  const choices = (
    <div class="actions">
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
        <Loaded from={series}>
          {(shown) => (shown.lines[0].length ? <Chart series={shown} onZoom={setPeriod} /> : <p class="chart blank">No readings in this period.</p>)}
        </Loaded>
        <div class="chart-tools">
          <IconButton icon={mdiChevronLeft} label="Earlier" onClick={() => panAndZoom(-0.5, 1)} />
          <IconButton icon={mdiMagnifyMinusOutline} label="Zoom out" onClick={() => panAndZoom(0, 2)} />
          <IconButton icon={mdiMagnifyPlusOutline} label="Zoom in, or drag across the chart" onClick={() => panAndZoom(0, 0.5)} />
          <IconButton icon={mdiChevronRight} label="Later" onClick={() => panAndZoom(0.5, 1)} />
        </div>
      </div>
    </Card>
  );
}
