import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { all } from "../../api/client";
import type { Device, Property, Schemas } from "../../api/types";
import { labelOf, textOf } from "../../devices/describe";
import { Card } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";

type Span = [start: number, end: number];
type Point = Schemas["Point"];

const SPANS = { Hour: 3600, Day: 86400, Week: 7 * 86400, Month: 30 * 86400 };
const STEPS = 300;
const HEIGHT = 260;
// A pause this many times the usual one means that the device was silent.
const GAP_FACTOR = 5;

export function History({ device }: { device: Device }) {
  const chartable = device.properties.filter((each) => each.kind === "number" || each.kind === "boolean");
  const [key, setKey] = useState<string>();
  const [length, setLength] = useState(SPANS.Day);
  const [zoom, setZoom] = useState<Span | null>(null);
  const property = chartable.find((each) => each.key === key) ?? chartable.find((each) => each.kind === "number") ?? chartable[0];
  const series = useLoad(
    async () => {
      const span: Span = zoom ?? [Date.now() / 1000 - length, Date.now() / 1000];
      const [from, to] = span.map((ts) => new Date(ts * 1000).toISOString()) as [string, string];
      const step_s = String(Math.ceil((span[1] - span[0]) / STEPS));
      const points = property ? await all<Point>(`/devices/${device.id}/history`, { property: property.key, from, to, step_s }) : [];
      return { property, span, points };
    },
    [property?.key, length, zoom],
    zoom ? undefined : 15000,
  );
  if (!property) return null;
  const choices = (
    <div class="actions">
      <select aria-label="Property to chart" value={property.key} onChange={(e) => setKey(e.currentTarget.value)}>
        {chartable.map((each) => (
          <option value={each.key}>{labelOf(each)}</option>
        ))}
      </select>
      <div class="segments">
        {Object.entries(SPANS).map(([name, seconds]) => (
          <button aria-pressed={!zoom && seconds === length} onClick={() => (setZoom(null), setLength(seconds))}>
            {name}
          </button>
        ))}
      </div>
    </div>
  );
  return (
    <Card title="History" action={choices}>
      <Loaded from={series}>
        {(shown) =>
          shown.property && shown.points.length ? (
            <>
              <Chart property={shown.property} span={shown.span} points={shown.points} onZoom={setZoom} />
              <small class="muted">Drag across the chart to zoom in. A gap is a time without readings.</small>
            </>
          ) : (
            <p class="muted">No readings in this period.</p>
          )
        }
      </Loaded>
    </Card>
  );
}

function withGaps(points: Point[], holds: boolean): uPlot.AlignedData {
  const times = points.map((each) => Date.parse(each.ts) / 1000);
  const pauses = times.slice(1).map((ts, index) => ts - times[index]!);
  const usual = pauses.toSorted((a, b) => a - b)[Math.floor(pauses.length / 2)] ?? Infinity;
  const xs: number[] = [];
  const ys: (number | null)[] = [];
  points.forEach((point, index) => {
    if (!holds && index && pauses[index - 1]! > GAP_FACTOR * usual) {
      xs.push(times[index - 1]! + usual);
      ys.push(null);
    }
    xs.push(times[index]!);
    ys.push(Number(point.value));
  });
  return [xs, ys];
}

function Chart(props: { property: Property; span: Span; points: Point[]; onZoom: (span: Span) => void }) {
  const { property, span, points, onZoom } = props;
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = box.current!;
    const { color, borderTopColor: line, outlineColor: accent } = getComputedStyle(element);
    const isSwitch = property.kind === "boolean";
    // A setting keeps its value between reports; a measurement does not.
    const holds = isSwitch || property.writable;
    const text = (value: number) => textOf(property, isSwitch ? value >= 0.5 : value);
    const axis = { stroke: color, grid: { stroke: line, width: 1 }, ticks: { show: false } };
    const chart = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        cursor: { y: false, drag: { setScale: false } },
        scales: { x: { range: span }, y: isSwitch ? { range: [-0.1, 1.1] } : {} },
        axes: [axis, { ...axis, size: 76, values: (_, ticks) => ticks.map(text), ...(isSwitch && { splits: [0, 1] }) }],
        series: [
          {},
          {
            label: labelOf(property),
            stroke: accent,
            width: 2,
            paths: holds ? uPlot.paths.stepped!({ align: 1 }) : undefined,
            points: { show: points.length < 40 },
            value: (_, value) => (value === null ? "–" : text(value)),
          },
        ],
        hooks: {
          setSelect: [
            (plot) => {
              const { left, width } = plot.select;
              if (width > 8) onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
            },
          ],
        },
      },
      withGaps(points, holds),
      element,
    );
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => (resizing.disconnect(), chart.destroy());
  }, [points]);
  return <div class="chart" ref={box} role="img" aria-label={`Chart of ${labelOf(property)}`} />;
}
