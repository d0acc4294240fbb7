import { call } from "../../api/client";
import type { State } from "../../api/types";
import { useHome } from "../../live/home";
import { Notice } from "../../ui/basics";
import type { Labelled } from "../../ui/names";
import { toastError } from "../../ui/toasts";
import { deviceName, valuesText } from "../automations/describe";
import type { Scene } from "./model";
import "./scenes.css";

const REASONS: Record<Scene["problems"][number]["reason"], string> = {
  invalid: "The device no longer takes it",
  action: "Repeats an action",
  overridden: "Conflicts with another value",
  config: "Rewrites configuration",
};
const MAX_VALUES_SHOWN = 3;

/** Says what a repair takes out of a scene, and lets a member do it. */
export function RepairNotice({ scene }: { scene: Labelled<Scene> }) {
  const live = useHome();
  const lines = Object.entries(REASONS).flatMap(([reason, text]) => {
    const problems = scene.problems.filter((each) => each.reason === reason);
    const values = problems.slice(0, MAX_VALUES_SHOWN).map(({ device_id, property }) => {
      const set = scene.devices.find((each) => each.device_id === device_id)!.set as State;
      return `${deviceName(live, device_id)}, ${valuesText(live, device_id, { [property]: set[property]! })}`;
    });
    if (problems.length > values.length) values.push(`and ${problems.length - values.length} more`);
    return values.length ? [`${text}: ${values.join("; ")}`] : [];
  });
  return (
    <Notice>
      <div class="scene-repair">
        <strong>Needs repair, which removes these values</strong>
        <ul>
          {lines.map((line) => (
            <li>{line}</li>
          ))}
        </ul>
        {live.hasRole("member") && (
          <button aria-label={`Repair ${scene.label}`} onClick={() => call("POST", `/scenes/${scene.id}/repair`).catch(toastError)}>
            Repair
          </button>
        )}
      </div>
    </Notice>
  );
}
