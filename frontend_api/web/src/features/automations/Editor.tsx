import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { call, getAll } from "../../api/client";
import { startEdit } from "../../api/editing";
import { useHome } from "../../live/home";
import { NotFound } from "../../shell/App";
import { Card, PageHeader } from "../../ui/basics";
import { DraftForm } from "../../ui/DraftForm";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import "./automations.css";
import { describeRule } from "./describe";
import { EditorNotices } from "./EditorNotices";
import { DurationField, requireSetting } from "./inputs";
import { ACTIONS, CONDITIONS, TRIGGERS } from "./kinds";
import { type Action, type Automation, deviceIn, loadRuleContext, type RuleContext, type Trigger } from "./model";
import { keyed, newPart, RuleParts } from "./RuleParts";

const DEFAULT_CATCH_UP_S = 900;
const MODES = [["single", "Ignore the new trigger"], ["restart", "Start again"]] as const;

export default function Editor({ automationId }: { automationId?: string }) {
  const live = useHome();
  const loading = useLoad(() => Promise.all([loadRuleContext(live), getAll<Automation>(`${live.path}/automations`)]), [live, automationId]);
  return (
    <Loaded from={loading}>
      {([context, rules]) => {
        const stored = rules.find((each) => each.id === automationId);
        return (automationId && !stored) || !live.hasRole("member") ? <NotFound /> : <RuleForm key={automationId} context={context} stored={stored} />;
      }}
    </Loaded>
  );
}

function RuleForm({ context, stored }: { context: RuleContext; stored?: Automation }) {
  const { route } = useLocation();
  const [triggers, setTriggers] = useState(() => stored?.triggers.map(keyed) ?? [newPart<Trigger>(TRIGGERS, context)]);
  const [conditions, setConditions] = useState(() => stored?.conditions.map(keyed) ?? []);
  const [actions, setActions] = useState(() => stored?.actions.map(keyed) ?? [newPart<Action>(ACTIONS, context)]);
  const [catchUp, setCatchUp] = useState(stored?.catch_up_s ?? DEFAULT_CATCH_UP_S);
  const [saveChanges] = useState(() => stored && startEdit(`/automations/${stored.id}`, stored));
  const rule = {
    triggers: triggers.map((each) => each.part),
    conditions: conditions.map((each) => each.part),
    actions: actions.map((each) => each.part),
  };
  const list = `${context.live.path}/automations`;
  const back = stored ? { href: `${list}/${stored.id}`, label: stored.name } : { href: list, label: "Automations" };

  async function save(text: (name: string) => string) {
    rule.actions.forEach((action, position) => {
      if (action.type === "command") requireSetting(`actions.${position}.set`, deviceIn(context.live, action.device_id), action.set);
    });
    const body = { ...rule, name: text("name"), mode: text("mode") || stored?.mode, catch_up_s: catchUp };
    const saved = await (saveChanges ? saveChanges(body) : call<Automation>("POST", list, body));
    route(`${list}/${saved.id}`, true);
  }

  return (
    <div class="editor">
      <PageHeader title={stored ? "Edit automation" : "New automation"} back={back} />
      <DraftForm submit="Save" onSubmit={save} onCancel={() => route(back.href)}>
        <Field name="name" label="Name" initial={stored?.name} />
        <RuleParts title="When" hint="Any one of these starts it" noun="Trigger" kinds={TRIGGERS} context={context} items={triggers} onChange={setTriggers} />
        <RuleParts title="Only if" hint="All of these must hold" noun="Condition" kinds={CONDITIONS} context={context} items={conditions} onChange={setConditions} />
        <RuleParts title="Then" hint="In this order" noun="Action" kinds={ACTIONS} context={context} items={actions} onChange={setActions} />
        <Card title="Timing">
          <div class="part-fields">
            {rule.actions.some((each) => each.type === "delay") && (
              <div class="wide">
                <Field name="mode" label="If it is triggered while it waits" options={[...MODES]} initial={stored?.mode} />
              </div>
            )}
            <DurationField name="catch_up_s" label="Run late by up to" value={catchUp} onChange={setCatchUp} />
          </div>
          <small class="muted">If the system was down when a run was due, it catches up within this time. A later run is recorded as missed.</small>
        </Card>
        <p class="rule-summary">{describeRule(context, rule)}</p>
        <EditorNotices draft={rule} stored={stored} />
      </DraftForm>
    </div>
  );
}
