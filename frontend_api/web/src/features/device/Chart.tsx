import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Property } from "../../api/types";
import { labelOf, textOf } from "../../devices/describe";
import { isDark } from "../../shell/theme";
import type { Series, Span } from "./series";

const HEIGHT = 250;
const format = (options: Intl.DateTimeFormatOptions) => (ts: number) => new Date(ts * 1000).toLocaleString(undefined, options);
const MOMENT = format({ dateStyle: "medium", timeStyle: "medium" });
const [DAY, MINUTE, SECOND] = [format({ day: "numeric", month: "short" }), format({ timeStyle: "short" }), format({ timeStyle: "medium" })];
const TICK = new Intl.NumberFormat(undefined, { maximumFractionDigits: 4 });

const valueText = (property: Property, value: number) => textOf(property, property.kind === "boolean" ? value >= 0.5 : value);

export function Chart({ series, onZoom }: { series: Series; onZoom: (span: Span) => void }) {
  const box = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number | null>();
  useEffect(() => {
    const element = box.current!;
    const zoom = (plot: uPlot) => {
      const { left, width } = plot.select;
      if (width > 8) onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    };
    const hooks = { setSelect: [zoom], setCursor: [(plot: uPlot) => setPointed(plot.cursor.idx)] };
    const chart = new uPlot({ ...optionsFor(series, element), hooks }, series.lines, element);
    const resizing = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => (resizing.disconnect(), chart.destroy());
  }, [series, isDark.value]);

  const { property, lines, span } = series;
  const [ts, value] = [lines[0][pointed ?? -1], lines[1][pointed ?? -1]];
  return (
    <>
      <div class="chart" ref={box} role="img" aria-label={`Chart of ${labelOf(property)} from ${MOMENT(span[0])} to ${MOMENT(span[1])}`} />
      <p class="chart-note muted">{ts === undefined ? rangeOf(series) : `${MOMENT(ts)}: ${value == null ? "no readings" : valueText(property, value)}`}</p>
    </>
  );
}

function rangeOf({ property, lines: [, ...lines] }: Series): string {
  const values = lines.flat().filter((value) => value !== null);
  const gaps = lines[0].filter((value) => value === null).length;
  const range = property.kind === "number" ? `Lowest ${valueText(property, Math.min(...values))} · highest ${valueText(property, Math.max(...values))}` : "";
  return [range, gaps && `${gaps} ${gaps === 1 ? "gap" : "gaps"} without readings`].filter(Boolean).join(" · ");
}

function optionsFor({ property, span, holds, lines }: Series, element: HTMLElement): uPlot.Options {
  const { color, borderTopColor: line, outlineColor: accent, fontFamily } = getComputedStyle(element);
  const faint = (alpha: number) => accent.replace(")", `, ${alpha})`);
  const isSwitch = property.kind === "boolean";
  const axis = { stroke: color, font: `12px ${fontFamily}`, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const isMidnight = (ts: number) => new Date(ts * 1000).toTimeString().startsWith("00:00:00");
  const tick = (value: number) => (isSwitch ? valueText(property, value) : `${TICK.format(value)} ${property.unit ?? ""}`.trim());
  const bound = { width: 0, points: { show: false }, show: !holds };
  const values = lines[1];
  // A reading with a gap on both sides has no line to stand on.
  const lonely = [...values.keys()].filter((index) => values[index] !== null && values[index - 1] == null && values[index + 1] == null);
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { setScale: false } },
    scales: { x: { range: span }, y: isSwitch ? { range: [-0.08, 1.08] } : {} },
    axes: [
      { ...axis, size: 30, space: 80, grid: { show: false }, values: (_, ticks, __, ___, step) => ticks.map((ts) => (isMidnight(ts) ? DAY : step < 60 ? SECOND : MINUTE)(ts)) },
      { ...axis, space: 40, values: (_, ticks) => ticks.map(tick), size: (_, texts) => 20 + 7 * Math.max(3, ...(texts ?? []).map((text) => text.length)), ...(isSwitch && { splits: [0, 1] }) },
    ],
    series: [
      {},
      {
        stroke: accent,
        width: 2,
        fill: ({ ctx, bbox }) => {
          const fading = ctx.createLinearGradient(0, 0, 0, bbox.height || HEIGHT);
          fading.addColorStop(0, faint(0.22));
          fading.addColorStop(1, faint(0.01));
          return fading;
        },
        ...(holds && { paths: uPlot.paths.stepped!({ align: 1 }) }),
        points: { show: false, size: 6, fill: accent, filter: () => lonely },
      },
      bound,
      bound,
    ],
    bands: holds ? [] : [{ series: [2, 3], fill: faint(0.2) }],
  };
}
