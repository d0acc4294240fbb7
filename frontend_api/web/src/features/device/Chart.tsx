import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Property } from "../../api/types";
import { formatValue, labelOf } from "../../devices/describe";
import { isDark } from "../../shell/theme";
import type { Series, TimeRange } from "./series";

const HEIGHT = 250;
const formatter = (options: Intl.DateTimeFormatOptions) => (ts: number) => new Date(ts * 1000).toLocaleString(undefined, options);
const formatDateTime = formatter({ dateStyle: "medium", timeStyle: "medium" });
const [formatDay, formatMinute, formatSecond] = [formatter({ day: "numeric", month: "short" }), formatter({ timeStyle: "short" }), formatter({ timeStyle: "medium" })];
const TICK_FORMAT = new Intl.NumberFormat(undefined, { maximumFractionDigits: 4 });

const valueText = (property: Property, value: number) => formatValue(property, property.kind === "boolean" ? value >= 0.5 : value);

export function Chart({ series, onZoom }: { series: Series; onZoom: (timeRange: TimeRange) => void }) {
  const container = useRef<HTMLDivElement>(null);
  const [hoverIndex, setHoverIndex] = useState<number | null>();
  useEffect(() => {
    const element = container.current!;
    const zoom = (plot: uPlot) => {
      const { left, width } = plot.select;
      if (width > 8) onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    };
    const hooks = { setSelect: [zoom], setCursor: [(plot: uPlot) => setHoverIndex(plot.cursor.idx)] };
    const chart = new uPlot({ ...optionsFor(series, element), hooks }, series.lines, element);
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => (observer.disconnect(), chart.destroy());
  }, [series, isDark.value]);

  const { property, lines, timeRange } = series;
  const [ts, value] = [lines[0][hoverIndex ?? -1], lines[1][hoverIndex ?? -1]];
  return (
    <>
      <div class="chart" ref={container} role="img" aria-label={`Chart of ${labelOf(property)} from ${formatDateTime(timeRange[0])} to ${formatDateTime(timeRange[1])}`} />
      <p class="chart-note muted">{ts === undefined ? rangeText(series) : `${formatDateTime(ts)}: ${value == null ? "no readings" : valueText(property, value)}`}</p>
    </>
  );
}

function rangeText({ property, lines: [, ...lines] }: Series): string {
  const values = lines.flat().filter((value) => value !== null);
  const gaps = lines[0].filter((value) => value === null).length;
  const range = property.kind === "number" ? `Lowest ${valueText(property, Math.min(...values))} · highest ${valueText(property, Math.max(...values))}` : "";
  return [range, gaps && `${gaps} ${gaps === 1 ? "gap" : "gaps"} without readings`].filter(Boolean).join(" · ");
}

function optionsFor({ property, timeRange, stepped, lines }: Series, element: HTMLElement): uPlot.Options {
  const { color, borderTopColor: line, outlineColor: accent, fontFamily } = getComputedStyle(element);
  const withAlpha = (alpha: number) => accent.replace(")", `, ${alpha})`);
  const isSwitch = property.kind === "boolean";
  const axis = { stroke: color, font: `12px ${fontFamily}`, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const isMidnight = (ts: number) => new Date(ts * 1000).toTimeString().startsWith("00:00:00");
  const tick = (value: number) => (isSwitch ? valueText(property, value) : `${TICK_FORMAT.format(value)} ${property.unit ?? ""}`.trim());
  const bound = { width: 0, points: { show: false }, show: !stepped };
  const values = lines[1];
  // A reading with a gap on both sides is on no line, so it is drawn as a point.
  const isolatedPoints = [...values.keys()].filter((index) => values[index] !== null && values[index - 1] == null && values[index + 1] == null);
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { setScale: false } },
    scales: { x: { range: timeRange }, y: isSwitch ? { range: [-0.08, 1.08] } : {} },
    axes: [
      { ...axis, size: 30, space: 80, grid: { show: false }, values: (_, ticks, __, ___, step) => ticks.map((ts) => (isMidnight(ts) ? formatDay : step < 60 ? formatSecond : formatMinute)(ts)) },
      { ...axis, space: 40, values: (_, ticks) => ticks.map(tick), size: (_, texts) => 20 + 7 * Math.max(3, ...(texts ?? []).map((text) => text.length)), ...(isSwitch && { splits: [0, 1] }) },
    ],
    series: [
      {},
      {
        stroke: accent,
        width: 2,
        fill: ({ ctx, bbox }) => {
          const gradient = ctx.createLinearGradient(0, 0, 0, bbox.height || HEIGHT);
          gradient.addColorStop(0, withAlpha(0.22));
          gradient.addColorStop(1, withAlpha(0.01));
          return gradient;
        },
        ...(stepped && { paths: uPlot.paths.stepped!({ align: 1 }) }),
        points: { show: false, size: 6, fill: accent, filter: () => isolatedPoints },
      },
      bound,
      bound,
    ],
    bands: stepped ? [] : [{ series: [2, 3], fill: withAlpha(0.2) }],
  };
}
