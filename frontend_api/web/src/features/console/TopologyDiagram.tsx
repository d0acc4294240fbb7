import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, RelativeTime } from "../../ui/basics";
import { type DiagramNode, type Edge, edgesOf, tiersOf, type Topology } from "./graph";

export function TopologyDiagram({ topology }: { topology: Topology }) {
  const container = useRef<HTMLDivElement>(null);
  const [curves, setCurves] = useState<{ key: string; d: string; busy: boolean }[]>([]);
  // CSS lays the nodes out, and the edges follow wherever they end up.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setCurves(curvesOf(edgesOf(topology), container.current!)));
    observer.observe(container.current!);
    return () => observer.disconnect();
  }, [topology]);
  return (
    <div class="topology-diagram" ref={container}>
      <svg class="edges" aria-hidden="true">
        {curves.map(({ key, d, busy }) => (
          <g key={key}>
            <path d={d} />
            {busy && <path d={d} class="flow" />}
          </g>
        ))}
      </svg>
      {tiersOf(topology).map(
        ([title, nodes]) =>
          nodes.length > 0 && (
            <ul key={title} class={nodes.length > 2 ? "tier dense" : "tier"} aria-label={title}>
              {nodes.map((node) => (
                <NodeCard key={node.name} node={node} />
              ))}
            </ul>
          ),
      )}
    </div>
  );
}

function NodeCard({ node: { name, icon, state, lines, lastSeen } }: { node: DiagramNode }) {
  return (
    <li class={`node ${state}`} data-name={name}>
      <b>
        <Icon path={icon} />
        {name}
      </b>
      <span class="state">
        <span class={state === "up" ? "visually-hidden" : undefined}>{state}</span>
      </span>
      {lines.map((line) => (
        <small>{line}</small>
      ))}
      {lastSeen && (
        <small>
          Last seen <RelativeTime at={lastSeen} />
        </small>
      )}
    </li>
  );
}

function curvesOf(edges: Edge[], container: HTMLElement) {
  const origin = container.getBoundingClientRect();
  const boxes = new Map(Array.from(container.querySelectorAll<HTMLElement>(".node"), (node) => [node.dataset.name, node.getBoundingClientRect()]));
  return edges.flatMap(({ from, to, busy }) => {
    const [upper, lower] = [boxes.get(from), boxes.get(to)];
    if (!upper || !lower) return [];
    const [x1, x2] = [upper, lower].map((box) => box.x + box.width / 2 - origin.x);
    const [y1, y2] = [upper.bottom - origin.y, lower.top - origin.y];
    const middle = (y1 + y2) / 2;
    return { key: `${from} ${to}`, d: `M${x1} ${y1}C${x1} ${middle} ${x2} ${middle} ${x2} ${y2}`, busy };
  });
}
