import { useEffect, useState } from "preact/hooks";
import { get } from "../../api/client";
import { quantity } from "../../devices/describe";
import { Card, Notice } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { isEmbedded, isOut, type Part, tiersOf, type Topology } from "./parts";
import { Picture } from "./Picture";

const ASK_EVERY_MS = 1000;
const STALE_AFTER_MS = 5000;
const SAMPLES = 60;
const MOST_CHANGES = 8;

interface Watch {
  /** Oldest first. */
  samples: Topology[];
  changes: { at: Date; part: Part }[];
}

const partsOf = (topology: Topology) => tiersOf(topology).flatMap(([, parts]) => parts);

function withSample({ samples, changes }: Watch, latest: Topology): Watch {
  const before = partsOf(samples.at(-1) ?? latest);
  const changed = partsOf(latest).filter((part) => before.find((each) => each.name === part.name)?.state !== part.state);
  return {
    samples: [...samples, latest].slice(-SAMPLES),
    changes: [...changed.map((part) => ({ at: new Date(), part })), ...changes].slice(0, MOST_CHANGES),
  };
}

export function System() {
  const asking = useLoad(() => get<Topology>("/admin/topology"), [], ASK_EVERY_MS);
  const [watch, setWatch] = useState<Watch>({ samples: [], changes: [] });
  const [stale, setStale] = useState(false);
  useEffect(() => {
    if (!asking.data) return;
    setWatch((old) => withSample(old, asking.data!));
    setStale(false);
    const timer = setTimeout(() => setStale(true), STALE_AFTER_MS);
    return () => clearTimeout(timer);
  }, [asking.data]);

  const topology = watch.samples.at(-1);
  if (!topology) return <Loaded from={asking}>{() => <p class="muted">Loading…</p>}</Loaded>;
  return (
    <>
      {stale && (
        <Notice>
          No answer gets through, so this picture is out of date. Each answer needs HAProxy, a web replica, a broker, a worker and the database.
        </Notice>
      )}
      <div class={stale ? "system stale" : "system"}>
        <Gauges samples={watch.samples} />
        <Card title="Topology" action={stale ? <span class="badge warn">Out of date</span> : <Verdict topology={topology} />}>
          <Picture topology={topology} />
          {isEmbedded(topology) && (
            <p class="muted">
              This is the embedded deployment: one process plays every part, so nothing can take over if it stops. <code>smarthome cluster up</code> and{" "}
              <code>docker compose up</code> start the full one.
            </p>
          )}
        </Card>
        <div class="columns">
          <Queues topology={topology} />
          <Changes changes={watch.changes} />
        </div>
      </div>
    </>
  );
}

function Verdict({ topology }: { topology: Topology }) {
  const parts = partsOf(topology);
  const out = parts.filter(isOut);
  const [tone, text] = out.length
    ? ["bad", out.length > 2 ? `${out.length} parts are out` : out.map((part) => `${part.name} is ${part.state}`).join(", ")]
    : topology.balancer?.health === "unknown"
      ? ["warn", "The standby broker cannot be seen"]
      : ["good", `All ${parts.length} parts are up`];
  return (
    <span class={`badge ${tone}`} role="status">
      {text}
    </span>
  );
}

const living = (topology: Topology, role: string) => topology.nodes.filter((node) => node.role === role && node.health === "up");
const sum = (numbers: number[]) => numbers.reduce((total, each) => total + each, 0);
const rateOf = (role: string) => (topology: Topology) => sum(living(topology, role).map((node) => node.rate));

function meanResponse(topology: Topology) {
  const rate = rateOf("web")(topology);
  return rate ? sum(living(topology, "web").map((node) => node.rate * (node.latency_ms ?? 0))) / rate : null;
}

const GAUGES: [label: string, unit: string, read: (topology: Topology) => number | null][] = [
  ["Requests", "/s", rateOf("web")],
  ["Mean response", "ms", meanResponse],
  ["Device messages", "/s", rateOf("gateway")],
  ["Waiting in queues", "", ({ queues }) => queues && sum(Object.values(queues))],
];

function Gauges({ samples }: { samples: Topology[] }) {
  return (
    <dl class="figures gauges">
      {GAUGES.map(([label, unit, read]) => {
        const values = samples.map(read);
        const [latest, most] = [values.at(-1), Math.max(1, ...values.map(Number))];
        const points = values.flatMap((value, index) => (value === null ? [] : `${(100 * index) / Math.max(values.length - 1, 10)},${21 - (20 * value) / most}`));
        return (
          <div>
            <dt>{label}</dt>
            <dd>
              <span>
                {latest == null ? "–" : quantity(latest)} <small>{unit}</small>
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
            <span class="reading">{quantity(depth)}</span>
          </li>
        ))}
        <li>
          <a href="/console/dead-letters">Dead letters</a>
          <span class={dead_letters ? "badge bad" : "reading"}>{quantity(dead_letters)}</span>
        </li>
      </ul>
    </Card>
  );
}

function Changes({ changes }: Pick<Watch, "changes">) {
  return (
    <Card title="Changes while you watched">
      <ul class="rows">
        {changes.length === 0 && <li class="muted">None. A part that stops, returns or takes over is listed here.</li>}
        {changes.map(({ at, part }) => (
          <li>
            <span class={isOut(part) ? "error" : undefined}>
              {part.name} is {part.state === "standby" ? "on standby" : part.state}
            </span>
            <time class="muted">{at.toLocaleTimeString()}</time>
          </li>
        ))}
      </ul>
    </Card>
  );
}
