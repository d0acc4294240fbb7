import { useState } from "preact/hooks";
import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, RelativeTime } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";

const LEVELS = ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"].map((level) => [level, level] as const);
const TARGETS: [string, string][] = [["all", "Every process"], ["web", "Web replicas"], ["gateway", "Gateways"], ["worker", "Workers"]];

export function Logging() {
  const nodes = useLoad(() => getAll<Schemas["NodeStatus"]>("/admin/nodes"), [], 3000);
  const [outcome, setOutcome] = useState<Schemas["LevelOutcome"]>();
  async function broadcast(text: (name: string) => string) {
    setOutcome(undefined);
    setOutcome(await call<Schemas["LevelOutcome"]>("PUT", "/admin/log-level", { level: text("level"), target: text("target") }));
    nodes.reload();
  }
  return (
    <div class="columns">
      <Card title="Log level">
        <p class="muted">The change is broadcast at once, and also holds for processes that start later.</p>
        <Form submit="Apply" onSubmit={broadcast}>
          <div class="field-pair">
            <Field name="level" label="Level" initial="INFO" options={LEVELS} />
            <Field name="target" label="Target" options={TARGETS} />
          </div>
        </Form>
        <p role="status">
          {outcome && `${outcome.nodes.length} of ${outcome.nodes.length + outcome.missing.length} applied ${outcome.level}.`}
          {!!outcome?.missing.length && ` No answer from ${outcome.missing.join(", ")}. They take it when they return.`}
        </p>
      </Card>
      <Card title="Processes">
        <Loaded from={nodes}>
          {(items) => (
            <ul class="rows">
              {items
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
                      <code>{node.log_level}</code>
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
