import type { ComponentChildren } from "preact";
import { getAll } from "../../api/client";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Notice } from "../../ui/basics";
import type { LiveMessage } from "../../api/types";
import type { Automation } from "./model";

const MAX_NAMED = 3;

export const mayBreakRules = (message: LiveMessage) => ["automation", "scene", "device", "device_removed"].includes(message.type) || isOutdated(message, "destinations");

/** On the home page, for those who can mend them, or review a draft. */
export function BrokenRules() {
  const live = useHome();
  const canEdit = live.hasRole("resident");
  const rules = useLiveLoad(async () => (canEdit ? getAll<Automation>(`${live.path}/automations`) : []), [canEdit], mayBreakRules);
  const mine = rules.data?.filter((each) => live.mayEdit(each)) ?? [];
  const broken = mine.filter((each) => (each.enabled ? each.problems.length : each.disabled_reason));
  const drafts = mine.filter((each) => each.drafted_by);
  return (
    <>
      <RuleLinks rules={broken}>{broken.length === 1 ? "An automation needs" : `${broken.length} automations need`} attention</RuleLinks>
      <RuleLinks rules={drafts}>{drafts.length === 1 ? "An assistant’s draft waits" : `${drafts.length} drafts by assistants wait`} for review</RuleLinks>
    </>
  );
}

function RuleLinks({ rules, children }: { rules: Automation[]; children: ComponentChildren }) {
  const live = useHome();
  if (!rules.length) return null;
  return (
    <Notice>
      {children}:{" "}
      {rules.slice(0, MAX_NAMED).map((rule, index) => (
        <>
          {index > 0 && ", "}
          <a href={`${live.path}/automations/${rule.id}`}>{rule.name}</a>
        </>
      ))}
      {rules.length > MAX_NAMED && ", …"}
    </Notice>
  );
}
