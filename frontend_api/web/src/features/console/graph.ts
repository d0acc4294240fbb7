// The topology as a graph: tiers of nodes, and the edges between them.
import { mdiAccessPointNetwork, mdiCallSplit, mdiCogOutline, mdiDatabaseOutline, mdiRabbit, mdiWeb } from "@mdi/js";
import type { Schemas } from "../../api/types";
import { formatQuantity } from "../../devices/describe";

export type Topology = Schemas["Topology"];
type Process = Topology["nodes"][number];

export interface DiagramNode {
  name: string;
  icon: string;
  state: "up" | "active" | "standby" | "down" | "stopped" | "unknown";
  lines: string[];
  /** When its heartbeats ceased. */
  lastSeen?: string;
}

export interface Edge {
  from: string;
  to: string;
  busy: boolean;
}

const BALANCER = "HAProxy";
const ICONS = { web: mdiWeb, gateway: mdiAccessPointNetwork, worker: mdiCogOutline };

export const isEmbedded = (topology: Topology) => topology.brokers[0]?.name === "embedded";
export const nodesOf = (topology: Topology) => tiersOf(topology).flatMap(([, nodes]) => nodes);
export const pluralize = (count: number, noun: string) => `${formatQuantity(count)} ${noun}${count === 1 ? "" : "s"}`;

function processNode(node: Process): DiagramNode {
  const base = { name: node.name, icon: ICONS[node.role], state: node.health };
  if (node.health !== "up") return { ...base, lines: [], lastSeen: node.seen_at };
  const load = [`${formatQuantity(node.rate)}/s`, node.latency_ms !== null && formatQuantity(node.latency_ms, "ms")].filter(Boolean).join(" · ");
  const detail = node.role === "worker" ? `${formatQuantity(node.handled)} handled` : pluralize(node.connections, "socket");
  return { ...base, lines: [load, detail] };
}

function brokerNode({ name, health, active, connections }: Topology["brokers"][number]): DiagramNode {
  if (name === "embedded") return { name, icon: mdiRabbit, state: "active", lines: ["Queues in memory"] };
  if (health === "down") return { name, icon: mdiRabbit, state: "down", lines: ["RabbitMQ", "Fails its health check"] };
  const detail = !active ? "Ready to take over" : connections == null ? [] : pluralize(connections, "connection");
  return { name, icon: mdiRabbit, state: active ? "active" : "standby", lines: ["RabbitMQ", detail].flat() };
}

function balancerNode({ health, rate, connections }: NonNullable<Topology["balancer"]>): DiagramNode {
  const lines = health === "up" ? [`${formatQuantity(rate ?? 0)}/s · ${pluralize(connections ?? 0, "connection")}`] : ["Its statistics cannot be read"];
  return { name: BALANCER, icon: mdiCallSplit, state: health, lines };
}

export function tiersOf({ balancer, nodes, brokers, database }: Topology): [title: string, nodes: DiagramNode[]][] {
  const inRole = (role: Process["role"]) => nodes.filter((node) => node.role === role).map(processNode);
  const databaseNode: DiagramNode = { name: database.engine, icon: mdiDatabaseOutline, state: "up", lines: [`${formatQuantity(database.latency_ms, "ms")} a query`] };
  return [
    ["Load balancer", balancer ? [balancerNode(balancer)] : []],
    ["Front ends", [...inRole("web"), ...inRole("gateway")]],
    ["Brokers", brokers.map(brokerNode)],
    ["Workers", inRole("worker")],
    ["Database", [databaseNode]],
  ];
}

/** Each process has an edge to the broker that it says it uses, so a split would show. */
export function edgesOf({ nodes, brokers, database }: Topology): Edge[] {
  const usable = brokers.filter((broker) => broker.health === "up").map((broker) => broker.name);
  return nodes
    .filter((node) => node.health === "up")
    .flatMap(({ name, role, rate, broker }) => {
      const via = usable.find((each) => each === broker) ?? "";
      const [above, below] = role === "worker" ? [via, database.engine] : [BALANCER, via];
      return [{ from: above, to: name, busy: rate > 0 }, { from: name, to: below, busy: rate > 0 }];
    });
}
