import { mdiTimelineTextOutline } from "@mdi/js";
import { useLocation } from "preact-iso";
import { assertNever } from "../../api/assertNever";
import { get } from "../../api/client";
import type { LiveMessage, Schemas } from "../../api/types";
import { type LiveHome, useHome } from "../../live/home";
import { useLiveLoad } from "../../live/useLiveLoad";
import { Card, EmptyState, PageHeader } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { zoneNote } from "../../ui/localTime";
import { deviceOptions } from "../automations/describe";
import { deviceIn, devicesIn, propertyOf } from "../automations/model";
import { awaitsDelivery } from "../automations/Runs";
import { type Entry, EntryRow } from "./Entry";
import "./timeline.css";

const PAGE_SIZE = "50";

function addsAnEntry(live: LiveHome, message: LiveMessage): boolean {
  switch (message.type) {
    case "state": {
      const device = deviceIn(live, message.device_id);
      return Object.entries(message.state).some(([key, value]) => typeof value !== "number" || propertyOf(device, key)?.writable);
    }
    case "command":
    case "presence":
    case "automation":
    case "automation_run":
    case "device_removed":
      return true;
    case "pong":
    case "snapshot":
    case "home":
    case "member":
    case "member_removed":
    case "room":
    case "room_removed":
    case "device":
    case "notification":
    case "alert":
    case "rollout":
    case "outdated":
    case "scene":
      return false;
    default:
      return assertNever(message, false);
  }
}

const queryString = (values: Record<string, string | null | undefined>) =>
  new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));

export default function Timeline() {
  const live = useHome();
  const { query, route } = useLocation();
  const { device_id, cursor } = query;
  const path = `${live.path}/timeline`;
  const page = useLiveLoad(
    () => get<Schemas["Timeline"]>(`${path}?${queryString({ device_id, cursor, limit: PAGE_SIZE })}`),
    [device_id, cursor],
    (message) => !cursor && addsAnEntry(live, message),
    ({ items }) => items.some((each) => each.type === "automation_run" && awaitsDelivery(each.run)),
  );
  const timeZone = live.home.value!.timezone;
  const dates = new Intl.DateTimeFormat(undefined, { timeZone, dateStyle: "full" });
  const times = new Intl.DateTimeFormat(undefined, { timeZone, timeStyle: "medium" });

  function byDay(entries: Entry[]) {
    const days = new Map<string, Entry[]>();
    for (const entry of entries) {
      const day = dates.format(new Date(entry.ts));
      days.set(day, [...(days.get(day) ?? []), entry]);
    }
    return [...days];
  }

  return (
    <div class="editor">
      <PageHeader title="Timeline" subtitle={`What happened and why. ${zoneNote(timeZone)}`}>
        <select aria-label="Device" value={device_id ?? ""} onChange={(event) => route(`${path}?${queryString({ device_id: event.currentTarget.value })}`)}>
          <option value="">All devices</option>
          {deviceOptions(live, devicesIn(live)).map(([id, name]) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </PageHeader>
      <Loaded from={page}>
        {({ items, next }) => (
          <>
            {items.length === 0 && (
              <EmptyState icon={mdiTimelineTextOutline} title="Nothing has happened yet">
                <p>Switch a device or run a scene. Each change shows here, with who or what was behind it.</p>
              </EmptyState>
            )}
            {byDay(items).map(([day, entries]) => (
              <Card key={day} title={day}>
                <ul class="timeline">
                  {entries.map((entry) => (
                    <EntryRow key={entry.id} entry={entry} time={times.format(new Date(entry.ts))} />
                  ))}
                </ul>
              </Card>
            ))}
            <div class="actions">
              {cursor && (
                <a class="button" href={`${path}?${queryString({ device_id })}`}>
                  Newest
                </a>
              )}
              {next && (
                <a class="button" href={`${path}?${queryString({ device_id, cursor: next })}`} onClick={() => scrollTo(0, 0)}>
                  Older
                </a>
              )}
            </div>
          </>
        )}
      </Loaded>
    </div>
  );
}
