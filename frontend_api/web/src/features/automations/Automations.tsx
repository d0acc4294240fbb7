import { mdiPlus, mdiRobotOutline } from "@mdi/js";
import { all, call } from "../../api/client";
import { useHome } from "../../live/home";
import { Ago, Empty, Icon, Notice, PageHeader } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { complain } from "../../ui/toasts";
import "./automations.css";
import { useFollowed } from "./following";
import { type Automation, flawOf, loadThings } from "./model";
import { RunBadge, Soon } from "./Runs";
import { sentenceOf } from "./words";

export function useAutomations() {
  const live = useHome();
  const rules = useFollowed(() => all<Automation>(`${live.path}/automations`), [], ({ type }) => type === "automation" || type === "automation_run");
  const things = useFollowed(() => loadThings(live), [], ({ type }) => type === "scene");
  return {
    data: rules.data && things.data && { rules: rules.data, things: things.data },
    error: rules.error ?? things.error,
    reload: () => (rules.reload(), things.reload()),
  };
}

export default function Automations() {
  const live = useHome();
  const loading = useAutomations();
  return (
    <>
      <PageHeader title="Automations" subtitle="What your home does by itself">
        {live.allows("member") && (
          <a class="button primary" href={`${live.path}/automations/new`}>
            <Icon path={mdiPlus} /> New automation
          </a>
        )}
      </PageHeader>
      <Loaded from={loading}>
        {({ rules, things }) =>
          rules.length === 0 ? (
            <Empty icon={mdiRobotOutline} title="No automations yet">
              <p>{live.allows("member") ? "Make one to turn the heating down at night, or to hear when a door is left open." : "They show here as soon as a member makes one."}</p>
            </Empty>
          ) : (
            <ul class="routines">
              {rules.map((rule) => (
                <li key={rule.id} class="card">
                  <header>
                    <h2>
                      <a href={`${live.path}/automations/${rule.id}`}>{rule.name}</a>
                    </h2>
                    <EnabledSwitch rule={rule} onDone={loading.reload} />
                  </header>
                  <p class={rule.enabled ? undefined : "muted"}>{sentenceOf(things, rule)}</p>
                  <Flaw rule={rule} />
                  <footer>
                    {rule.last_run && <RunBadge status={rule.last_run.status} />}
                    <span>{rule.last_run ? <Ago at={rule.last_run.ts} /> : "Has not run yet"}</span>
                    {rule.next_at && (
                      <span>
                        · next <Soon at={rule.next_at} />
                      </span>
                    )}
                  </footer>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

export function EnabledSwitch({ rule, onDone }: { rule: Automation; onDone: () => void }) {
  if (!useHome().allows("member")) return <span class={rule.enabled ? "badge good" : "badge"}>{rule.enabled ? "On" : "Off"}</span>;
  const flip = () => call("PATCH", `/automations/${rule.id}`, { enabled: !rule.enabled }).then(onDone, complain);
  return <button role="switch" aria-checked={rule.enabled} aria-label={`${rule.name}: enabled`} onClick={flip} />;
}

export function Flaw({ rule }: { rule: Automation }) {
  const flaw = flawOf(rule, useHome());
  return flaw ? <Notice>{flaw}</Notice> : null;
}
