import { getAll } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import type { LiveHome } from "../../live/home";
import { type Named, withLabels } from "../../ui/names";

export type Automation = Schemas["Automation"];
export type Run = Schemas["AutomationRun"];
export type Trigger = Automation["triggers"][number];
export type Condition = Automation["conditions"][number];
export type Action = Automation["actions"][number];
export type Rule = Pick<Automation, "triggers" | "conditions" | "actions">;
export type Comparison = Omit<Extract<Condition, { type: "state" }>, "type">;
export type Day = Extract<Condition, { type: "day" }>["days"][number];

export const DAYS: Record<Day, string> = {
  mon: "Monday", tue: "Tuesday", wed: "Wednesday", thu: "Thursday", fri: "Friday", sat: "Saturday", sun: "Sunday",
};
export const WEEK = Object.keys(DAYS) as Day[];

/** The devices, scenes and webhooks that a rule can refer to. */
export interface RuleContext {
  live: LiveHome;
  scenes: Named[];
  webhooks: Named[];
}

export async function loadRuleContext(live: LiveHome): Promise<RuleContext> {
  const [scenes, webhooks] = await Promise.all([
    getAll<Named>(`${live.path}/scenes`),
    live.hasRole("member") ? getAll<Named>(`${live.path}/webhooks`) : [],
  ]);
  return { live, scenes: withLabels(scenes).map(({ id, label }) => ({ id, name: label })), webhooks };
}

// `peek`, so that a reading does not redraw a whole editor.
export const deviceIn = (live: LiveHome, id: string) => live.devices.value.get(id)?.peek();
export const devicesIn = (live: LiveHome) => [...live.devices.value.values()].map((each) => each.peek());
export const propertyOf = (device: Device | undefined, key: string) => device?.properties.find((each) => each.key === key);

/** Why a rule cannot work as it is written. Empty if it can. */
export function ruleWarning(rule: Automation, live: LiveHome): string {
  const { latitude, longitude } = live.home.value!;
  const reasons = new Set(rule.problems.map((each) => each.message));
  if ([...rule.triggers, ...rule.conditions].some((part) => part.type === "sun") && (latitude === null || longitude === null)) reasons.add("It needs the home’s location.");
  return [...(rule.disabled_reason ? [`Switched off. ${rule.disabled_reason}`] : []), ...reasons].join(" ");
}
