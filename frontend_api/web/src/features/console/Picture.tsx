import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Ago, Icon } from "../../ui/basics";
import { type Part, tiersOf, type Topology, type Wire, wiresOf } from "./parts";

export function Picture({ topology }: { topology: Topology }) {
  const frame = useRef<HTMLDivElement>(null);
  const [curves, setCurves] = useState<{ key: string; d: string; busy: boolean }[]>([]);
  // CSS lays the parts out, and the wires follow wherever they end up.
  useLayoutEffect(() => {
    const resizing = new ResizeObserver(() => setCurves(curvesOf(wiresOf(topology), frame.current!)));
    resizing.observe(frame.current!);
    return () => resizing.disconnect();
  }, [topology]);
  return (
    <div class="picture" ref={frame}>
      <svg class="wires" aria-hidden="true">
        {curves.map(({ key, d, busy }) => (
          <g key={key}>
            <path d={d} />
            {busy && <path d={d} class="flow" />}
          </g>
        ))}
      </svg>
      {tiersOf(topology).map(
        ([title, parts]) =>
          parts.length > 0 && (
            <ul key={title} class={parts.length > 2 ? "tier crowded" : "tier"} aria-label={title}>
              {parts.map((part) => (
                <PartCard key={part.name} part={part} />
              ))}
            </ul>
          ),
      )}
    </div>
  );
}

function PartCard({ part: { name, icon, state, lines, lastSeen } }: { part: Part }) {
  return (
    <li class={`node ${state}`} data-name={name}>
      <b>
        <Icon path={icon} />
        {name}
      </b>
      <span class="state">
        <span class={state === "up" ? "unseen" : undefined}>{state}</span>
      </span>
      {lines.map((line) => (
        <small>{line}</small>
      ))}
      {lastSeen && (
        <small>
          Last seen <Ago at={lastSeen} />
        </small>
      )}
    </li>
  );
}

function curvesOf(wires: Wire[], frame: HTMLElement) {
  const origin = frame.getBoundingClientRect();
  const boxes = new Map(Array.from(frame.querySelectorAll<HTMLElement>(".node"), (part) => [part.dataset.name, part.getBoundingClientRect()]));
  return wires.flatMap(({ from, to, busy }) => {
    const [upper, lower] = [boxes.get(from), boxes.get(to)];
    if (!upper || !lower) return [];
    const [x1, x2] = [upper, lower].map((box) => box.x + box.width / 2 - origin.x);
    const [y1, y2] = [upper.bottom - origin.y, lower.top - origin.y];
    const middle = (y1 + y2) / 2;
    return { key: `${from} ${to}`, d: `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`, busy };
  });
}
