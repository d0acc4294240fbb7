import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { decimalsOf, formatValue, labelOf } from "../../devices/describe";
import { isDark } from "../../shell/theme";
import { formatTime, formatTimeRange, MINUTE } from "../../ui/localTime";
import { drawPlot, HEIGHT, timeAt } from "./plot";
import type { TimeRange } from "./readings";
import type { Sought } from "./ReadingsDialog";
import { middleOf, runsOf, type Series, type Step } from "./series";

const [MOUSE_REACH_PX, FINGER_REACH_PX] = [4, 14];
const STEPS_PER_KEY: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, PageUp: -24, PageDown: 24, Home: -Infinity, End: Infinity };
const PERCENT = new Intl.NumberFormat(undefined, { style: "percent" });
const HELD = "held from an earlier reading";

interface ChartProps {
  series: Series;
  onZoom: (timeRange: TimeRange) => void;
  onShowReadings: (sought: Sought) => void;
}

export function Chart({ series, onZoom, onShowReadings }: ChartProps) {
  const { property, steps, timeRange, timeZone } = series;
  const container = useRef<HTMLDivElement>(null);
  const marker = useRef<HTMLDivElement>(null);
  const hintId = useId();
  // A time, because a refresh moves the steps.
  const [pickedAt, setPickedAt] = useState<number>();
  const picked = pickedAt !== undefined && timeRange[0] <= pickedAt && pickedAt <= timeRange[1] ? pickedAt : undefined;
  const stepAt = (ts: number) => steps.find((step) => step.start <= ts && ts < step.end);

  function showReadings(ts: number) {
    const step = stepAt(ts);
    // The value that is furthest from the mean is the spike, or the short event.
    onShowReadings(step ? { step, value: step.max - step.mean >= step.mean - step.min ? step.max : step.min } : { ts });
  }

  useEffect(() => {
    const element = container.current!;
    const plot = drawPlot(series, element, onZoom);
    const { over } = plot;
    let isMouse = true;
    const timeOf = (event: MouseEvent) => timeAt(plot, steps, event, isMouse ? MOUSE_REACH_PX : FINGER_REACH_PX);
    marker.current = over.appendChild(Object.assign(document.createElement("div"), { className: "chart-marker", hidden: true }));
    over.onpointerdown = (event) => void (isMouse = event.pointerType === "mouse");
    over.onpointermove = (event) => void (event.pointerType === "mouse" && setPickedAt(timeOf(event)));
    over.onpointerleave = (event) => void (event.pointerType === "mouse" && setPickedAt(undefined));
    // A finger cannot hover, so a tap only picks. uPlot keeps back the click that ends a drag.
    over.onclick = (event) => (isMouse ? showReadings : setPickedAt)(timeOf(event));
    const observer = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => (observer.disconnect(), plot.destroy());
  }, [series, isDark.value]);

  useEffect(() => {
    marker.current!.hidden = picked === undefined;
    marker.current!.style.left = `${(100 * ((picked ?? 0) - timeRange[0])) / (timeRange[1] - timeRange[0])}%`;
  }, [series, isDark.value, picked]);

  function onKeyDown(event: KeyboardEvent) {
    const by = STEPS_PER_KEY[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey || !(by || event.key === "Enter")) return;
    event.preventDefault();
    if (!by) return showReadings(picked ?? timeRange[1]);
    // Passing over held steps takes a door from one opening to the next.
    const stops = steps.filter((step, index) => step.readings || index === 0 || index === steps.length - 1);
    const ahead = by > 0 ? stops.filter((step) => step.start > (picked ?? -1)) : stops.filter((step) => step.end <= (picked ?? Infinity)).reverse();
    if (ahead.length) setPickedAt(middleOf(ahead[Math.min(Math.abs(by), ahead.length) - 1]!));
  }

  const [from, to] = timeRange.map((ts) => formatTime(ts, timeZone, { dateStyle: "medium", timeStyle: "medium" }));
  return (
    <>
      <div class="chart-frame" role="application" tabIndex={0} aria-label={`Points of ${labelOf(property)}`} aria-describedby={hintId} onKeyDown={onKeyDown}>
        <div class="chart" ref={container} role="img" aria-label={`Chart of ${labelOf(property)} from ${from} to ${to}`} />
      </div>
      <p id={hintId} hidden>
        The left and right arrow keys pick a point, and Enter shows its readings.
      </p>
      <p class="chart-picked muted" role="status">
        {picked === undefined ? "Pick a point of the chart to see its value and its readings." : pickedText(series, picked, stepAt(picked))}
      </p>
      <p class="chart-note muted">
        <Overview series={series} onShowReadings={onShowReadings} />
        <button class="link" onClick={() => showReadings(picked ?? timeRange[1])}>
          Show readings
        </button>
      </p>
    </>
  );
}

const valueText = ({ property }: Series, value: number) => formatValue(property, property.kind === "boolean" ? value === 1 : value);

function Overview({ series, onShowReadings }: Omit<ChartProps, "onZoom">) {
  const { steps, property } = series;
  const [lowest, highest] = [steps.reduce((a, b) => (b.min < a.min ? b : a)), steps.reduce((a, b) => (b.max > a.max ? b : a))];
  const gaps = runsOf(steps).length - 1;
  const extreme = (name: string, step: Step, value: number) => (
    <button class="link" title="Show this reading" onClick={() => onShowReadings({ step, value })}>
      {name} {valueText(series, value)}
    </button>
  );
  const parts: ComponentChildren[] = steps.some((step) => step.readings)
    ? property.kind === "number" ? [extreme("Lowest", lowest, lowest.min), extreme("highest", highest, highest.max)] : []
    : [`${valueText(series, lowest.min)}, ${HELD}`];
  if (gaps) parts.push(`${gaps} ${gaps === 1 ? "gap" : "gaps"} without readings`);
  return <>{parts.map((part) => [part, " · "])}</>;
}

function pickedText(series: Series, ts: number, step: Step | undefined): string {
  const { stepSize, timeZone } = series;
  const isDays = stepSize === "day" || stepSize === "week";
  const style = { dateStyle: "medium", timeStyle: isDays ? undefined : Number(stepSize) < MINUTE ? "medium" : "short" } as const;
  if (!step) return `${formatTime(ts, timeZone, style)}: no readings`;
  return `${formatTimeRange(step.start, isDays ? Math.max(step.start, step.end - 1) : step.end, timeZone, style)}: ${stepText(series, step)}`;
}

function stepText(series: Series, { mean, min, max, readings }: Step): string {
  if (min === max) return readings ? valueText(series, min) : `${valueText(series, min)}, ${HELD}`;
  if (series.property.kind !== "boolean") {
    // No more precise than the readings that it comes from.
    const average = +mean.toFixed(Math.max(1, decimalsOf(min) ?? 9, decimalsOf(max) ?? 9));
    return `${valueText(series, min)} to ${valueText(series, max)}, on average ${valueText(series, average)}`;
  }
  const share = Math.min(mean, 1 - mean);
  return `${valueText(series, mean <= 0.5 ? 1 : 0)} ${share < 0.01 ? `under ${PERCENT.format(0.01)}` : PERCENT.format(share)} of the time`;
}
