import { mdiPlus, mdiRobotOutline } from "@mdi/js";
import { call, getAll } from "../../api/client";
import type { Home } from "../../api/types";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { EmptyState, Icon, Notice, PageHeader, RelativeTime } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { Loaded } from "../../ui/loading";
import "./automations.css";
import { toastError } from "../../ui/toasts";
import { mayBreakRules } from "./BrokenRules";
import { RuleSummary } from "./RuleSummary";
import { type Automation, loadRuleContext, ruleWarning, showsActivity } from "./model";
import { DueTime, ResultBadge } from "./Runs";
import { SideBadge } from "./SideBadge";

const RUNS_KEPT_DAYS = 30;

export function noRunsText(rule: Automation, { view }: Home) {
  const isRecent = (at: string) => Date.now() - Date.parse(at) < RUNS_KEPT_DAYS * 86_400_000;
  if (view.since && isRecent(view.since) && Date.parse(view.since) > Date.parse(rule.created_at)) return view.household ? "Has not run in this tenancy" : "Has not run since the last move-out";
  return isRecent(rule.created_at) ? "Has not run yet" : `Has not run in the last ${RUNS_KEPT_DAYS} days`;
}

export function useAutomations() {
  const live = useHome();
  const rules = useLiveLoad(
    () => getAll<Automation>(`${live.path}/automations`),
    [],
    (message) =>
      mayBreakRules(message) || isOutdated(message, "automations") || message.type === "automation_run" || (message.type === "command" && message.command.cause.kind === "automation"),
    (all) => all.some(({ last_run }) => last_run?.result === "pending" && last_run.status !== "waiting"),
  );
  const context = useLiveLoad(() => loadRuleContext(live), [], (message) => message.type === "scene" || isOutdated(message, "destinations"));
  return {
    data: rules.data && context.data && { rules: rules.data, context: context.data },
    error: rules.error ?? context.error,
    reload: () => (rules.reload(), context.reload()),
  };
}

function subtitleFor({ kind, view }: Home) {
  if (kind === "template") return "They run in the homes that are linked to this template";
  return view.health_only ? "The owner’s automations. While the home is let, you do not see when they run" : `What your ${kind} does by itself`;
}

export default function Automations() {
  const live = useHome();
  const home = live.home.value!;
  const loading = useAutomations();
  return (
    <>
      <PageHeader title="Automations" subtitle={subtitleFor(home)}>
        {home.kind === "template" && (
          <a class="button" href={`${live.path}/alerts`}>
            Alert settings
          </a>
        )}
        {live.hasRole("resident") && (
          <a class="button primary" href={`${live.path}/automations/new`}>
            <Icon path={mdiPlus} /> New automation
          </a>
        )}
      </PageHeader>
      <Loaded from={loading}>
        {({ rules, context }) =>
          rules.length === 0 ? (
            <EmptyState icon={mdiRobotOutline} title="No automations yet">
              <p>{live.hasRole("resident") ? "Make one to turn the heating down at night, or to hear when a door is left open." : "They show here as soon as a member makes one."}</p>
            </EmptyState>
          ) : (
            <ul class="card-grid">
              {rules.map((rule) => (
                <li key={rule.id} class="card">
                  <header>
                    <h2>
                      <a href={`${live.path}/automations/${rule.id}`}>{rule.name}</a>
                    </h2>
                    <SideBadge of={rule} />
                    <EnabledSwitch rule={rule} onDone={loading.reload} />
                  </header>
                  <RuleSummary context={context} rule={rule} tone={rule.enabled ? undefined : "muted"} />
                  <RuleWarning rule={rule} />
                  {rule.last_run && ["failed", "unconfirmed"].includes(rule.last_run.result) && <p class="run-note error">{rule.last_run.result_reason}</p>}
                  {showsActivity(live) && (
                    <footer>
                      {rule.last_run && <ResultBadge of={rule.last_run} />}
                      <span>{rule.last_run ? <RelativeTime at={rule.last_run.ts} /> : noRunsText(rule, home)}</span>
                      {rule.next_at && (
                        <span class="next-run">
                          Next run: <DueTime at={rule.next_at} />
                        </span>
                      )}
                    </footer>
                  )}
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
  if (!useHome().mayEdit(rule)) return <span class={rule.enabled ? "badge good" : "badge"}>{rule.enabled ? "On" : "Off"}</span>;
  const path = `/automations/${rule.id}`;
  const make = () => call("PATCH", path, { enabled: !rule.enabled }).then(onDone);
  const toggle = () => (rule.enabled ? confirmChange({ title: `Switch off ${rule.name}?`, path, submit: "Switch off", isReversible: true, make }) : make().catch(toastError));
  return <button role="switch" aria-checked={rule.enabled} aria-label={`${rule.name}: enabled`} onClick={toggle} />;
}

const draftersName = ({ name, token }: NonNullable<Automation["drafted_by"]>) => (token ? `the assistant “${token.name}” for ${name}` : "an assistant");

export function RuleWarning({ rule }: { rule: Automation }) {
  const warning = ruleWarning(rule, useHome());
  return (
    <>
      {rule.drafted_by && (
        <Notice>
          Drafted by {draftersName(rule.drafted_by)}. It does nothing until someone switches it on.
        </Notice>
      )}
      {warning && <Notice>{warning}</Notice>}
      {rule.notes.map((note) => (
        <p class="run-note muted">{note}</p>
      ))}
    </>
  );
}
