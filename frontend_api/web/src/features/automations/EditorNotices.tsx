import { progressOf } from "../../live/commands";
import { useHome } from "../../live/home";
import { Notice } from "../../ui/basics";
import { useAutomations } from "./Automations";
import { capitalize, deviceName } from "./describe";
import type { Automation, Rule, Trigger } from "./model";
import { DueTime } from "./Runs";

const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);
const commanding = (rule?: Rule) => rule?.actions.filter((each) => each.type === "command" || each.type === "scene");

/** What saving this draft would do, or fail to do, that a person would not expect. */
export function EditorNotices({ draft, stored }: { draft: Rule; stored?: Automation }) {
  const live = useHome();
  // A run can begin while the editor is open.
  const resumesAt = useAutomations().data?.rules.find((each) => each.id === stored?.id)?.resumes_at;
  const hasQueued = [...live.devices.value.keys()].some((id) => progressOf(id).value.open.some((each) => each.status === "queued" && each.cause.id === stored?.id));
  function isTrueNow(trigger: Trigger) {
    const device = "device_id" in trigger ? live.devices.value.get(trigger.device_id)?.value : undefined;
    if (trigger.type === "offline") return device?.online === false;
    if (trigger.type !== "state" || device?.properties.find((each) => each.key === trigger.property)?.kind === "event") return false;
    const value = device?.state[trigger.property];
    if (trigger.equals !== null && trigger.equals !== undefined) return value === trigger.equals;
    return typeof value === "number" && value > (trigger.above ?? -Infinity) && value < (trigger.below ?? Infinity);
  }
  const silent = draft.triggers.filter((trigger) => !stored?.triggers.some((each) => isSame(each, trigger)) && isTrueNow(trigger));
  return (
    <>
      {silent.map((trigger) => (
        <Notice>
          {"device_id" in trigger && capitalize(deviceName(live, trigger.device_id))} is already in this state. The rule will not run until that ends and happens again. To run it
          at once, save it and press Run now.
        </Notice>
      ))}
      {hasQueued && !isSame(commanding(draft), commanding(stored)) && <Notice>One of its commands is still waiting for its device. Saving withdraws it.</Notice>}
      {resumesAt && !isSame(draft.actions, stored?.actions) && (
        <Notice>
          A run is waiting, and would go on <DueTime at={resumesAt} />. Saving other actions cancels it, so whatever it was going to switch off stays on.
        </Notice>
      )}
    </>
  );
}
