import { mdiDeleteOutline } from "@mdi/js";
import { useLocation } from "preact-iso";
import { call, get, type Page } from "../../api/client";
import { useHome } from "../../live/home";
import { NotFound } from "../../shell/App";
import { Ago, Card, IconButton, PageHeader } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded } from "../../ui/loading";
import { complain } from "../../ui/toasts";
import { EnabledSwitch, Flaw, useAutomations } from "./Automations";
import { useFollowed } from "./following";
import type { Automation, Run } from "./model";
import { RunBadge, RunDetails, Soon } from "./Runs";
import { occurrenceText, sentenceOf } from "./words";

const RUNS_SHOWN = 20;

export default function AutomationPage({ automationId }: { automationId: string }) {
  const live = useHome();
  const { route } = useLocation();
  const loading = useAutomations();
  const list = `${live.path}/automations`;
  const remove = (rule: Automation) =>
    confirm(`Delete ${rule.name}?`, "A run that is waiting stops where it is. Past runs stay in the timeline.", "Delete", async () => {
      await call("DELETE", `/automations/${rule.id}`);
      route(list, true);
    });
  return (
    <Loaded from={loading}>
      {({ rules, things }) => {
        const rule = rules.find((each) => each.id === automationId);
        if (!rule) return <NotFound />;
        const next = rule.next_at && (
          <>
            Next due <Soon at={rule.next_at} />
          </>
        );
        return (
          <div class="editor">
            <PageHeader title={rule.name} back={{ href: list, label: "Automations" }} subtitle={next}>
              <EnabledSwitch rule={rule} onDone={loading.reload} />
              {live.allows("member") && (
                <>
                  <button title="Takes its actions now, whatever its conditions" onClick={() => call("POST", `/automations/${rule.id}/runs`).catch(complain)}>
                    Run now
                  </button>
                  <a class="button" href={`${list}/${rule.id}/edit`}>
                    Edit
                  </a>
                  <IconButton icon={mdiDeleteOutline} label="Delete automation" onClick={() => remove(rule)} />
                </>
              )}
            </PageHeader>
            <p class="sentence">{sentenceOf(things, rule)}</p>
            <Flaw rule={rule} />
            <RecentRuns key={rule.id} ruleId={rule.id} />
          </div>
        );
      }}
    </Loaded>
  );
}

function RecentRuns({ ruleId }: { ruleId: string }) {
  const live = useHome();
  const runs = useFollowed(
    () => get<Page<Run>>(`/automations/${ruleId}/runs?limit=${RUNS_SHOWN}`),
    [],
    (message) => (message.type === "automation_run" ? message.automation_id === ruleId : message.type === "command" && message.command.cause.id === ruleId),
  );
  return (
    <Card title="Recent runs">
      <Loaded from={runs}>
        {({ items }) => (
          <ul class="runs">
            {items.length === 0 && <li class="muted">None yet. Each time it is triggered shows here, also when a condition stops it.</li>}
            {items.map((run) => (
              <li key={run.id}>
                <header>
                  <span>
                    {occurrenceText(live, run)}
                    <small class="muted">
                      <Ago at={run.ts} />
                    </small>
                  </span>
                  <RunBadge status={run.status} />
                </header>
                <RunDetails run={run} />
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
