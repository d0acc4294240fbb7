import { mdiPlus, mdiRobotOutline } from "@mdi/js";
import { call, getAll } from "../../api/client";
import { useHome } from "../../live/home";
import { useLiveLoad } from "../../live/useLiveLoad";
import { EmptyState, Icon, Notice, PageHeader, RelativeTime } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import "./automations.css";
import { toastError } from "../../ui/toasts";
import { describeRule } from "./describe";
import { type Automation, loadRuleContext, ruleWarning } from "./model";
import { DueTime, RunBadge } from "./Runs";

export function useAutomations() {
  const live = useHome();
  const rules = useLiveLoad(() => getAll<Automation>(`${live.path}/automations`), [], ({ type }) => type === "automation" || type === "automation_run");
  const context = useLiveLoad(() => loadRuleContext(live), [], ({ type }) => type === "scene");
  return {
    data: rules.data && context.data && { rules: rules.data, context: context.data },
    error: rules.error ?? context.error,
    reload: () => (rules.reload(), context.reload()),
  };
}

export default function Automations() {
  const live = useHome();
  const loading = useAutomations();
  return (
    <>
      <PageHeader title="Automations" subtitle="What your home does by itself">
        {live.hasRole("member") && (
          <a class="button primary" href={`${live.path}/automations/new`}>
            <Icon path={mdiPlus} /> New automation
          </a>
        )}
      </PageHeader>
      <Loaded from={loading}>
        {({ rules, context }) =>
          rules.length === 0 ? (
            <EmptyState icon={mdiRobotOutline} title="No automations yet">
              <p>{live.hasRole("member") ? "Make one to turn the heating down at night, or to hear when a door is left open." : "They show here as soon as a member makes one."}</p>
            </EmptyState>
          ) : (
            <ul class="card-grid">
              {rules.map((rule) => (
                <li key={rule.id} class="card">
                  <header>
                    <h2>
                      <a href={`${live.path}/automations/${rule.id}`}>{rule.name}</a>
                    </h2>
                    <EnabledSwitch rule={rule} onDone={loading.reload} />
                  </header>
                  <p class={rule.enabled ? undefined : "muted"}>{describeRule(context, rule)}</p>
                  <RuleWarning rule={rule} />
                  <footer>
                    {rule.last_run && <RunBadge status={rule.last_run.status} />}
                    <span>{rule.last_run ? <RelativeTime at={rule.last_run.ts} /> : "Has not run yet"}</span>
                    {rule.next_at && (
                      <span>
                        · next <DueTime at={rule.next_at} />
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
  if (!useHome().hasRole("member")) return <span class={rule.enabled ? "badge good" : "badge"}>{rule.enabled ? "On" : "Off"}</span>;
  const toggle = () => call("PATCH", `/automations/${rule.id}`, { enabled: !rule.enabled }).then(onDone, toastError);
  return <button role="switch" aria-checked={rule.enabled} aria-label={`${rule.name}: enabled`} onClick={toggle} />;
}

export function RuleWarning({ rule }: { rule: Automation }) {
  const warning = ruleWarning(rule, useHome());
  return warning ? <Notice>{warning}</Notice> : null;
}
