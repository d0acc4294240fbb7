// Draws a series with uPlot.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { formatValue } from "../../devices/describe";
import type { TimeRange } from "./readings";
import { middleOf, runsOf, type Series, type Step } from "./series";
import { timeTicks } from "./timeTicks";

export const HEIGHT = 250;
export const MIN_DRAG_PX = 8;
const TICK_SPACE_PX = 75;
const MIN_LINE_PX = 4;
const TICK_FORMAT = new Intl.NumberFormat(undefined, { maximumFractionDigits: 4 });

/** A setting or a switch never had its mean, so its lowest and highest are drawn. That also shows the shortest event. */
const isStepped = ({ property }: Series) => property.kind === "boolean" || property.writable;

/** Times, the line, the highest and the lowest, where `null` is a gap; and which of them are too short to be seen without a dot. */
function dataOf(series: Series, width: number): { data: uPlot.AlignedData; dots: number[] } {
  const rows: (number | null)[][] = [];
  const dots: number[] = [];
  const stepped = isStepped(series);
  const add = (ts: number, step: Step) => rows.push([ts, stepped ? step.min : step.mean, step.max, step.min]);
  for (const run of runsOf(series.steps)) {
    const [first, last] = [run[0]!, run.at(-1)!];
    if (((last.end - first.start) / (series.timeRange[1] - series.timeRange[0])) * width < MIN_LINE_PX) dots.push(rows.length);
    if (!stepped) add(first.start, first);
    for (const step of run) add(stepped ? step.start : middleOf(step), step);
    add(last.end, last);
    rows.push([last.end, null, null, null]);
  }
  return { data: [0, 1, 2, 3].map((column) => rows.map((row) => row[column])) as uPlot.AlignedData, dots };
}

export function drawPlot(series: Series, element: HTMLElement, onZoom: (timeRange: TimeRange) => void): uPlot {
  const { property, timeRange, timeZone } = series;
  const { color, borderTopColor: line, outlineColor: accent, fontFamily } = getComputedStyle(element);
  const { data, dots } = dataOf(series, element.clientWidth);
  const withAlpha = (alpha: number) => accent.replace(")", `, ${alpha})`);
  const isSwitch = property.kind === "boolean";
  const axis = { stroke: color, font: `12px ${fontFamily}`, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const ticksOf = (plot: uPlot) => timeTicks(timeRange, timeZone, plot.bbox.width / uPlot.pxRatio / TICK_SPACE_PX);
  const valueTick = (value: number) => (isSwitch ? formatValue(property, value === 1) : `${TICK_FORMAT.format(value)} ${property.unit ?? ""}`.trim());
  const solid = { stroke: accent, width: 2, points: { show: false, size: 6, fill: accent, filter: () => dots }, ...(isStepped(series) && { paths: uPlot.paths.stepped!({ align: 1 }) }) };
  // The band alone would hide a spike that is narrower than a pixel.
  const bound = isStepped(series) ? solid : { stroke: withAlpha(0.45), width: 1, points: { show: false, size: 4, fill: accent, filter: () => dots } };
  function fill({ ctx, bbox }: uPlot) {
    const gradient = ctx.createLinearGradient(0, 0, 0, bbox.height || HEIGHT);
    gradient.addColorStop(0, withAlpha(0.22));
    gradient.addColorStop(1, withAlpha(0.01));
    return gradient;
  }
  function zoom(plot: uPlot) {
    const { left, width } = plot.select;
    if (width > MIN_DRAG_PX) onZoom([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
  }
  const options: uPlot.Options = {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { setScale: false, dist: MIN_DRAG_PX } },
    hooks: { setSelect: [zoom] },
    scales: { x: { range: timeRange }, y: isSwitch ? { range: [-0.08, 1.08] } : {} },
    axes: [
      { ...axis, size: 30, grid: { show: false }, splits: (plot) => ticksOf(plot).map(([ts]) => ts), values: (plot) => ticksOf(plot).map(([, label]) => label) },
      { ...axis, space: 40, values: (_, ticks) => ticks.map(valueTick), size: (_, texts) => 20 + 7 * Math.max(3, ...(texts ?? []).map((text) => text.length)), ...(isSwitch && { splits: [0, 1] }) },
    ],
    series: [{}, { ...solid, fill }, bound, bound],
    bands: [{ series: [2, 3], fill: withAlpha(0.2) }],
  };
  return new uPlot(options, data, element);
}

/** The time that a pointer means. A step may be narrower than a pixel, so one that stands out within `reach` pixels wins. */
export function timeAt(plot: uPlot, steps: Step[], { clientX, clientY }: MouseEvent, reach: number): number {
  const box = plot.over.getBoundingClientRect();
  const [x, y] = [clientX - box.left, clientY - box.top];
  let [ts, nearest] = [plot.posToVal(x, "x"), Infinity];
  for (const step of steps) {
    const across = Math.max(plot.valToPos(step.start, "x") - x, x - plot.valToPos(step.end, "x"), 0);
    const upOrDown = Math.max(plot.valToPos(step.max, "y") - y, y - plot.valToPos(step.min, "y"), 0);
    if (across <= reach && across + upOrDown < nearest) [ts, nearest] = [middleOf(step), across + upOrDown];
  }
  return ts;
}
