import { signal } from "@preact/signals";
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, RelativeTime } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { Loaded } from "../../ui/loading";
import type { Monitoring } from "./monitoring";

const LEVELS = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"].map((level) => [level, level] as const);
const TARGETS: [string, string][] = [["all", "Every process"], ["web", "Web replicas"], ["gateway", "Gateways"], ["worker", "Workers"]];

type Outcome = Schemas["LevelOutcome"];

/** Outside the component, so that it is still there after a look at another tab. */
const lastChange = signal<{ target: string; outcome: Outcome } | undefined>(undefined);

function describe({ level, nodes, missing, absent }: Outcome) {
  return [
    `${nodes.length} of ${nodes.length + missing.length + absent.length} applied ${level}.`,
    missing.length > 0 && `No answer from ${missing.join(", ")}.`,
    absent.length > 0 && `Not running: ${absent.join(", ")}.`,
    missing.length + absent.length > 0 && "They take it when they return.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function Logging({ polling }: Monitoring) {
  const { target, outcome } = lastChange.value ?? {};
  async function broadcast(text: (name: string) => string) {
    const change = { level: text("level"), target: text("target") };
    lastChange.value = undefined;
    lastChange.value = { target: change.target, outcome: await call<Outcome>("PUT", "/admin/log-level", change) };
    polling.reload();
  }
  return (
    <div class="columns">
      <Card title="Log level">
        <p class="muted">The change is broadcast at once, and also holds for processes that start later.</p>
        <Form submit="Apply" onSubmit={broadcast}>
          <div class="field-pair">
            <Field name="level" label="Level" initial={outcome?.level ?? "INFO"} options={LEVELS} />
            <Field name="target" label="Target" initial={target} options={TARGETS} />
          </div>
        </Form>
        <p role="status">{outcome && describe(outcome)}</p>
      </Card>
      <Card title="Processes">
        <Loaded from={polling}>
          {({ nodes }) => (
            <ul class="rows">
              {nodes
                .toSorted((a, b) => a.name.localeCompare(b.name))
                .map((node) => (
                  <li key={node.id}>
                    <span>
                      {node.name}
                      <small>
                        {node.ip} · started <RelativeTime at={node.started_at} />
                      </small>
                    </span>
                    <span class="actions row-actions">
                      {outcome?.nodes.includes(node.name) && <span class="badge good">applied</span>}
                      {outcome?.missing.includes(node.name) && <span class="badge bad">no answer</span>}
                      {node.health === "up" ? <code>{node.log_level}</code> : <span class={node.health === "down" ? "badge bad" : "badge"}>{node.health}</span>}
                    </span>
                  </li>
                ))}
            </ul>
          )}
        </Loaded>
      </Card>
    </div>
  );
}
