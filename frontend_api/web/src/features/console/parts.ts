// The topology as a picture: tiers of parts, and the wires between them.
import { mdiAccessPointNetwork, mdiCallSplit, mdiCogOutline, mdiDatabaseOutline, mdiRabbit, mdiWeb } from "@mdi/js";
import type { Schemas } from "../../api/types";
import { quantity } from "../../devices/describe";

export type Topology = Schemas["Topology"];
type Node = Topology["nodes"][number];

export interface Part {
  name: string;
  icon: string;
  state: "up" | "active" | "standby" | "down" | "stopped" | "unknown";
  lines: string[];
  /** When its heartbeats ceased. */
  lastSeen?: string;
}

export interface Wire {
  from: string;
  to: string;
  busy: boolean;
}

const BALANCER = "HAProxy";
const ICONS = { web: mdiWeb, gateway: mdiAccessPointNetwork, worker: mdiCogOutline };

export const isEmbedded = (topology: Topology) => topology.brokers[0]?.name === "embedded";
export const isOut = (part: Part) => part.state === "down" || part.state === "stopped";
const counted = (count: number, what: string) => `${quantity(count)} ${what}${count === 1 ? "" : "s"}`;

function nodePart(node: Node): Part {
  const part = { name: node.name, icon: ICONS[node.role], state: node.health };
  if (node.health !== "up") return { ...part, lines: [], lastSeen: node.seen_at };
  const load = [`${quantity(node.rate)}/s`, node.latency_ms !== null && quantity(node.latency_ms, "ms")].filter(Boolean).join(" · ");
  const second = node.role === "worker" ? `${quantity(node.handled)} handled` : counted(node.connections, "socket");
  return { ...part, lines: [load, second] };
}

function brokerPart({ name, health, active, connections }: Topology["brokers"][number]): Part {
  if (name === "embedded") return { name, icon: mdiRabbit, state: "active", lines: ["Queues in memory"] };
  if (health === "down") return { name, icon: mdiRabbit, state: "down", lines: ["RabbitMQ", "Fails its health check"] };
  const second = !active ? "Ready to take over" : connections == null ? [] : counted(connections, "connection");
  return { name, icon: mdiRabbit, state: active ? "active" : "standby", lines: ["RabbitMQ", second].flat() };
}

function balancerPart({ health, rate, connections }: NonNullable<Topology["balancer"]>): Part {
  const lines = health === "up" ? [`${quantity(rate ?? 0)}/s · ${counted(connections ?? 0, "connection")}`] : ["Its statistics cannot be read"];
  return { name: BALANCER, icon: mdiCallSplit, state: health, lines };
}

export function tiersOf({ balancer, nodes, brokers, database }: Topology): [title: string, parts: Part[]][] {
  const inRole = (role: Node["role"]) => nodes.filter((node) => node.role === role).map(nodePart);
  const store: Part = { name: database.engine, icon: mdiDatabaseOutline, state: "up", lines: [`${quantity(database.latency_ms, "ms")} a query`] };
  return [
    ["Load balancer", balancer ? [balancerPart(balancer)] : []],
    ["Front ends", [...inRole("web"), ...inRole("gateway")]],
    ["Brokers", brokers.map(brokerPart)],
    ["Workers", inRole("worker")],
    ["Database", [store]],
  ];
}

/** Each process is wired to the broker that it says it uses, so a split would show. */
export function wiresOf({ nodes, brokers, database }: Topology): Wire[] {
  const usable = brokers.filter((broker) => broker.health === "up").map((broker) => broker.name);
  return nodes
    .filter((node) => node.health === "up")
    .flatMap(({ name, role, rate, broker }) => {
      const via = usable.find((each) => each === broker) ?? "";
      const [above, below] = role === "worker" ? [via, database.engine] : [BALANCER, via];
      return [{ from: above, to: name, busy: rate > 0 }, { from: name, to: below, busy: rate > 0 }];
    });
}
