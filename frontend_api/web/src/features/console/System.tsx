import { useEffect, useState } from "preact/hooks";
import { get } from "../../api/client";
import { formatQuantity } from "../../devices/describe";
import { Card, Notice } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { type DiagramNode, isDown, isEmbedded, tiersOf, type Topology } from "./graph";
import { TopologyDiagram } from "./TopologyDiagram";

const POLL_INTERVAL_MS = 1000;
const STALE_AFTER_MS = 5000;
const MAX_SAMPLES = 60;
const MAX_CHANGES = 8;

interface TopologyHistory {
  /** Oldest first. */
  samples: Topology[];
  changes: { at: Date; node: DiagramNode }[];
}

const diagramNodes = (topology: Topology) => tiersOf(topology).flatMap(([, nodes]) => nodes);

function withSample({ samples, changes }: TopologyHistory, latest: Topology): TopologyHistory {
  const before = diagramNodes(samples.at(-1) ?? latest);
  const changed = diagramNodes(latest).filter((node) => before.find((each) => each.name === node.name)?.state !== node.state);
  return {
    samples: [...samples, latest].slice(-MAX_SAMPLES),
    changes: [...changed.map((node) => ({ at: new Date(), node })), ...changes].slice(0, MAX_CHANGES),
  };
}

export function System() {
  const polling = useLoad(() => get<Topology>("/admin/topology"), [], POLL_INTERVAL_MS);
  const [history, setHistory] = useState<TopologyHistory>({ samples: [], changes: [] });
  const [stale, setStale] = useState(false);
  useEffect(() => {
    if (!polling.data) return;
    setHistory((old) => withSample(old, polling.data!));
    setStale(false);
    const timer = setTimeout(() => setStale(true), STALE_AFTER_MS);
    return () => clearTimeout(timer);
  }, [polling.data]);

  const topology = history.samples.at(-1);
  if (!topology) return <Loaded from={polling}>{() => <p class="muted">Loading…</p>}</Loaded>;
  return (
    <>
      {stale && (
        <Notice>
          No answer gets through, so this picture is out of date. Each answer needs HAProxy, a web replica, a broker, a worker and the database.
        </Notice>
      )}
      <div class={stale ? "system stale" : "system"}>
        <Gauges samples={history.samples} />
        <Card title="Topology" action={stale ? <span class="badge warn">Out of date</span> : <HealthBadge topology={topology} />}>
          <TopologyDiagram topology={topology} />
          {isEmbedded(topology) && (
            <p class="muted">
              This is the embedded deployment: one process plays every part, so nothing can take over if it stops. <code>smarthome cluster up</code> and{" "}
              <code>docker compose up</code> start the full one.
            </p>
          )}
        </Card>
        <div class="columns">
          <Queues topology={topology} />
          <Changes changes={history.changes} />
        </div>
      </div>
    </>
  );
}

function HealthBadge({ topology }: { topology: Topology }) {
  const nodes = diagramNodes(topology);
  const down = nodes.filter(isDown);
  const [tone, text] = down.length
    ? ["bad", down.length > 2 ? `${down.length} parts are out` : down.map((node) => `${node.name} is ${node.state}`).join(", ")]
    : topology.balancer?.health === "unknown"
      ? ["warn", "The standby broker cannot be seen"]
      : ["good", `All ${nodes.length} parts are up`];
  return (
    <span class={`badge ${tone}`} role="status">
      {text}
    </span>
  );
}

const healthyNodes = (topology: Topology, role: string) => topology.nodes.filter((node) => node.role === role && node.health === "up");
const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const rateOf = (role: string) => (topology: Topology) => sum(healthyNodes(topology, role).map((node) => node.rate));

function meanResponse(topology: Topology) {
  const rate = rateOf("web")(topology);
  return rate ? sum(healthyNodes(topology, "web").map((node) => node.rate * (node.latency_ms ?? 0))) / rate : null;
}

const GAUGES: [label: string, unit: string, read: (topology: Topology) => number | null][] = [
  ["Requests", "/s", rateOf("web")],
  ["Mean response", "ms", meanResponse],
  ["Device messages", "/s", rateOf("gateway")],
  ["Waiting in queues", "", ({ queues }) => queues && sum(Object.values(queues))],
];

function Gauges({ samples }: { samples: Topology[] }) {
  return (
    <dl class="stats gauges">
      {GAUGES.map(([label, unit, read]) => {
        const values = samples.map(read);
        const [latest, peak] = [values.at(-1), Math.max(1, ...values.map(Number))];
        const points = values.flatMap((value, index) => (value === null ? [] : `${(100 * index) / Math.max(values.length - 1, 10)},${21 - (20 * value) / peak}`));
        return (
          <div>
            <dt>{label}</dt>
            <dd>
              <span>
                {latest == null ? "–" : formatQuantity(latest)} <small>{unit}</small>
              </span>
              <svg viewBox="0 0 100 22" preserveAspectRatio="none" aria-hidden="true">
                <polyline points={points.join(" ")} />
              </svg>
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

function Queues({ topology: { queues, dead_letters } }: { topology: Topology }) {
  return (
    <Card title="Messages waiting">
      <ul class="rows">
        {!queues && <li class="muted">The broker did not say.</li>}
        {Object.entries(queues ?? {}).map(([name, depth]) => (
          <li>
            <code>{name}</code>
            <span class="reading">{formatQuantity(depth)}</span>
          </li>
        ))}
        <li>
          <a href="/console/dead-letters">Dead letters</a>
          <span class={dead_letters ? "badge bad" : "reading"}>{formatQuantity(dead_letters)}</span>
        </li>
      </ul>
    </Card>
  );
}

function Changes({ changes }: Pick<TopologyHistory, "changes">) {
  return (
    <Card title="Changes while you watched">
      <ul class="rows">
        {changes.length === 0 && <li class="muted">None. A part that stops, returns or takes over is listed here.</li>}
        {changes.map(({ at, node }) => (
          <li>
            <span class={isDown(node) ? "error" : undefined}>
              {node.name} is {node.state === "standby" ? "on standby" : node.state}
            </span>
            <time class="muted">{at.toLocaleTimeString()}</time>
          </li>
        ))}
      </ul>
    </Card>
  );
}
