import { mdiAccountOutline, mdiPaletteOutline, mdiPencilOutline, mdiRobotOutline, mdiSwapHorizontal, mdiWifi, mdiWifiOff } from "@mdi/js";
import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/types";
import { type LiveHome, useHome } from "../../live/home";
import { Icon } from "../../ui/basics";
import { deviceName, leadingName, valuesText } from "../automations/describe";
import { occurrenceText } from "../automations/describeRun";
import { ResultBadge, RunDetails } from "../automations/Runs";
import { CommandBadge, Outcomes } from "../scenes/Outcomes";
import { causeName } from "./causes";

export type Entry = Schemas["Timeline"]["items"][number];

interface EntryDescription {
  icon: string;
  title: ComponentChildren;
  subtitle?: string | null;
  badge?: ComponentChildren;
  details?: ComponentChildren;
}

const EDIT_VERBS = { created: "created", changed: "changed", enabled: "switched on", disabled: "switched off", deleted: "deleted" };

function describeEntry(live: LiveHome, entry: Entry): EntryDescription {
  switch (entry.type) {
    case "change":
      return {
        icon: mdiSwapHorizontal,
        title: `${leadingName(live, entry.device_id)}: ${valuesText(live, entry.device_id, entry.state)}`,
        subtitle: entry.cause.kind === "device" ? "At the device" : `After a command from ${causeName(entry.cause)}`,
      };
    case "presence":
      return { icon: entry.online ? mdiWifi : mdiWifiOff, title: `${leadingName(live, entry.device_id)} ${entry.online ? "came online" : "went offline"}` };
    case "command": {
      const { cause, device_id, set, reason } = entry.command;
      return {
        icon: mdiAccountOutline,
        title: `${causeName(cause) ?? "The system"} set ${deviceName(live, device_id)} to ${valuesText(live, device_id, set)}`,
        subtitle: reason,
        badge: <CommandBadge command={entry.command} />,
      };
    }
    case "scene_run":
      return { icon: mdiPaletteOutline, title: `${causeName(entry.run.cause)} ran the scene ${entry.run.name}`, subtitle: entry.run.outcomes.length ? null : entry.run.result_reason, badge: <ResultBadge of={entry.run} />, details: <Outcomes outcomes={entry.run.outcomes} /> };
    case "automation_run":
      return {
        icon: mdiRobotOutline,
        title: entry.automation_deleted ? `${entry.run.name} (deleted)` : <a href={`${live.path}/automations/${entry.run.automation_id}`}>{entry.run.name}</a>,
        subtitle: occurrenceText(live, entry.run),
        badge: <ResultBadge of={entry.run} />,
        details: <RunDetails run={entry.run} />,
      };
    case "automation_edit":
      return { icon: mdiPencilOutline, title: `${causeName(entry.cause) ?? "The system"} ${EDIT_VERBS[entry.edit]} the automation ${entry.name}`, subtitle: entry.reason };
  }
}

export function EntryRow({ entry, time }: { entry: Entry; time: string }) {
  const { icon, title, subtitle, badge, details } = describeEntry(useHome(), entry);
  return (
    <li class={entry.type}>
      <Icon path={icon} />
      <div>
        <header>
          <span>
            {title}
            <small class="muted">
              <time dateTime={entry.ts}>{time}</time>
              {subtitle && ` · ${subtitle}`}
            </small>
          </span>
          {badge}
        </header>
        {details}
      </div>
    </li>
  );
}
