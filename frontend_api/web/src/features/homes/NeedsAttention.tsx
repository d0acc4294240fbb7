import { useState } from "preact/hooks";
import { get, type Page } from "../../api/client";
import type { Home } from "../../api/types";
import { Card, DateTime } from "../../ui/basics";
import { Loaded, type LoadState, useLoad } from "../../ui/loading";
import { type Concern, CONCERNS, type DeviceInNeed } from "./concerns";
import { queryString, useTyped } from "./searching";

export const REFRESH_MS = 15_000;
const INITIAL_LIMIT = 6;
const PAGE_SIZE = 100;
// A building that is being fitted out has thousands that have never connected.
const MAX_LOADED = 500;

interface InNeed {
  devices: DeviceInNeed[];
  isAll: boolean;
}

export function useDevicesInNeed(typed: string, building_id?: string, concern?: Concern): LoadState<InNeed> {
  const search = useTyped(typed);
  async function load() {
    const devices: DeviceInNeed[] = [];
    let cursor: string | null = null;
    do {
      const page: Page<DeviceInNeed> = await get(`/overview${queryString({ search, building_id, concern, cursor, limit: String(MAX_LOADED - devices.length) })}`);
      devices.push(...page.items);
      cursor = page.next;
    } while (cursor && devices.length < MAX_LOADED);
    return { devices, isAll: !cursor };
  }
  return useLoad(load, [search, building_id, concern], REFRESH_MS);
}

export function NeedsAttention({ from, homes }: { from: LoadState<InNeed>; homes: Home[] }) {
  return <Loaded from={from}>{(found) => found.devices.length > 0 && <DeviceRows {...found} homes={homes} />}</Loaded>;
}

function DeviceRows({ devices, isAll, homes }: InNeed & { homes: Home[] }) {
  const [limit, setLimit] = useState(INITIAL_LIMIT);
  const homesById = new Map(homes.map((home) => [home.id, home]));
  /** Someone who sees only a part of a home is not told when its devices were last seen. */
  function neverConnected(device: DeviceInNeed) {
    const view = homesById.get(device.home_id)?.view;
    return !device.last_seen && !!view && !view.health_only && !view.device_ids;
  }
  /** One that has never connected comes last: nothing has gone wrong with it yet. */
  const urgency = (device: DeviceInNeed) => (neverConnected(device) && device.concerns.join() === "offline" ? CONCERNS.length : CONCERNS.findIndex(({ key }) => key === device.concerns[0]));
  const sorted = [...devices].sort((a, b) => urgency(a) - urgency(b));
  return (
    <Card title="Needs attention">
      <ul class="rows">
        {sorted.slice(0, limit).map((device) => (
          <li key={device.id} class="linked-row">
            <span>
              <a href={`/homes/${device.home_id}/devices/${device.id}`}>{device.name}</a>
              <small>
                {[device.home_name, device.room_name].filter(Boolean).join(" · ")}
                {device.concerns.includes("offline") && device.last_seen && <> · no reports since <DateTime at={device.last_seen} zone={homesById.get(device.home_id)?.timezone} /></>}
                {device.concerns.includes("offline") && neverConnected(device) && " · never connected"}
              </small>
            </span>
            <span class="concerns">
              {CONCERNS.filter(({ key }) => device.concerns.includes(key)).map(({ key, tone }) => (
                <span class={`badge ${tone}`}>{concernText(device, key)}</span>
              ))}
            </span>
          </li>
        ))}
      </ul>
      {sorted.length > limit && (
        <button onClick={() => setLimit(limit + PAGE_SIZE)}>Show {Math.min(PAGE_SIZE, sorted.length - limit)} more</button>
      )}
      {!isAll && sorted.length <= limit && <p class="muted">These are the first {sorted.length}. Search or filter to find the others.</p>}
    </Card>
  );
}

function concernText(device: DeviceInNeed, concern: Concern): string {
  switch (concern) {
    case "alarm":
      return `Alarm: ${device.alarms.join(", ").replace(/_/g, " ")}`;
    case "offline":
      return "Offline";
    case "battery_low":
      return device.battery === null ? "Battery low" : `Battery ${Math.round(device.battery)}%`;
  }
}
