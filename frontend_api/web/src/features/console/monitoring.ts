// What the console has seen of the system. It is kept outside the tabs, so that changing tab loses nothing.
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { get } from "../../api/client";
import { type LoadState, useLoad } from "../../ui/loading";
import { type DiagramNode, nodesOf, type Topology } from "./graph";

const POLL_INTERVAL_MS = 1000;
const STALE_AFTER_MS = 5000;
const MAX_SAMPLES = 60;
const MAX_CHANGES = 8;

export interface Change {
  at: Date;
  node: DiagramNode;
}

export interface Monitoring {
  polling: LoadState<Topology>;
  stale: boolean;
  /** Oldest first. */
  samples: Topology[];
  changes: Change[];
}

const seen = signal<Pick<Monitoring, "samples" | "changes">>({ samples: [], changes: [] });

function record(latest: Topology) {
  const { samples, changes } = seen.value;
  const before = nodesOf(samples.at(-1) ?? latest);
  const changed = nodesOf(latest).filter((node) => before.find((each) => each.name === node.name)?.state !== node.state);
  seen.value = {
    samples: [...samples, latest].slice(-MAX_SAMPLES),
    changes: [...changed.map((node) => ({ at: new Date(), node })), ...changes].slice(0, MAX_CHANGES),
  };
}

export function useMonitoring(): Monitoring {
  const polling = useLoad(() => get<Topology>("/admin/topology"), [], POLL_INTERVAL_MS);
  const [stale, setStale] = useState(false);
  useEffect(() => {
    if (polling.data) record(polling.data);
    setStale(false);
    const timer = setTimeout(() => setStale(true), STALE_AFTER_MS);
    return () => clearTimeout(timer);
  }, [polling.data]);
  return { polling, stale, ...seen.value };
}
