import { mdiAccountOutline, mdiPaletteOutline, mdiPencilOutline, mdiRobotOutline, mdiSwapHorizontal, mdiWifi, mdiWifiOff } from "@mdi/js";
import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/types";
import { type LiveHome, useHome } from "../../live/home";
import { Icon } from "../../ui/basics";
import { RunBadge, RunDetails } from "../automations/Runs";
import { capital, nameOf, occurrenceText, valuesText } from "../automations/words";
import { CommandBadge, Outcomes } from "../scenes/Outcomes";

export type Entry = Schemas["Timeline"]["items"][number];

interface Telling {
  icon: string;
  what: ComponentChildren;
  why?: string | null;
  badge?: ComponentChildren;
  details?: ComponentChildren;
}

const EDITS = { created: "created", changed: "changed", enabled: "switched on", disabled: "switched off", deleted: "deleted" };

function tell(live: LiveHome, entry: Entry): Telling {
  switch (entry.type) {
    case "change":
      return {
        icon: mdiSwapHorizontal,
        what: `${capital(nameOf(live, entry.device_id))}: ${valuesText(live, entry.device_id, entry.state)}`,
        why: entry.cause.kind === "device" ? "At the device" : `After a command from ${entry.cause.name}`,
      };
    case "presence":
      return { icon: entry.online ? mdiWifi : mdiWifiOff, what: `${capital(nameOf(live, entry.device_id))} ${entry.online ? "came online" : "went offline"}` };
    case "command": {
      const { cause, device_id, set, reason } = entry.command;
      return {
        icon: mdiAccountOutline,
        what: `${cause.name ?? "The system"} set ${nameOf(live, device_id)} to ${valuesText(live, device_id, set)}`,
        why: reason,
        badge: <CommandBadge command={entry.command} />,
      };
    }
    case "scene_run":
      return { icon: mdiPaletteOutline, what: `${entry.run.cause.name} ran the scene ${entry.run.name}`, details: <Outcomes outcomes={entry.run.outcomes} /> };
    case "automation_run":
      return {
        icon: mdiRobotOutline,
        what: <a href={`${live.path}/automations/${entry.run.automation_id}`}>{entry.run.name}</a>,
        why: occurrenceText(live, entry.run),
        badge: <RunBadge status={entry.run.status} />,
        details: <RunDetails run={entry.run} />,
      };
    case "automation_edit":
      return { icon: mdiPencilOutline, what: `${entry.cause.name ?? "The system"} ${EDITS[entry.edit]} the automation ${entry.name}`, why: entry.reason };
  }
}

export function EntryRow({ entry, time }: { entry: Entry; time: string }) {
  const { icon, what, why, badge, details } = tell(useHome(), entry);
  return (
    <li class={entry.type}>
      <Icon path={icon} />
      <div>
        <header>
          <span>
            {what}
            <small class="muted">
              <time dateTime={entry.ts}>{time}</time>
              {why && ` · ${why}`}
            </small>
          </span>
          {badge}
        </header>
        {details}
      </div>
    </li>
  );
}
