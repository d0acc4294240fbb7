import { mdiHomePlusOutline, mdiLightbulbOutline, mdiMagnify, mdiPlus } from "@mdi/js";
import type { Signal } from "@preact/signals";
import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import type { Device } from "../../api/types";
import { type LiveHome, useHome } from "../../live/home";
import { fromFeatures } from "../../shell/pages";
import { EmptyState, Icon, PageHeader } from "../../ui/basics";
import { searchMatcher } from "../../ui/names";
import { HomeAlerts } from "../alerts/HomeAlerts";
import { addDevice, addRoom, RoomSection } from "./Room";
import "./home.css";
import { type StatusChip, StatusChips } from "./StatusChips";

const MIN_DEVICES_FOR_SEARCH = 20;

export function HomeView() {
  const live = useHome();
  const { name, kind, building_id, view } = live.home.value!;
  const isBuilding = kind === "building";
  const [search, setSearch] = useState(useLocation().query.search ?? "");
  // Fixed when it is chosen, so that a light does not vanish under the finger that switches it off.
  const [filter, setFilter] = useState<{ chip: StatusChip; devices: Set<Signal<Device>> }>();
  // `peek`, so that a reading redraws its tile and not this page. An edit replaces `live.devices`.
  const devices = [...live.devices.value.values()];
  const rooms = live.rooms.value;
  const matches = searchMatcher(search);
  const roomLabels = new Map(rooms.map((each) => [each.id, each.label]));
  const isFound = (device: Device) => matches(device.name, device.serial, ...device.tags, roomLabels.get(device.room_id ?? ""), device.type);
  const shown = devices.filter((each) => (!filter || filter.devices.has(each)) && isFound(each.peek()));
  const inRoom = (id: string | null) => shown.filter((each) => each.peek().room_id === id);
  const isFiltered = !!(filter || search.trim());
  const isEmpty = devices.length + rooms.length === 0;
  const selectChip = (chip?: StatusChip) => setFilter(chip && { chip, devices: new Set(devices.filter((each) => chip.matches(each.peek()))) });
  const back = view.staff ? { href: `/homes/${building_id}/homes`, label: "Building" } : undefined;
  return (
    <>
      <PageHeader title={isBuilding ? "Shared spaces" : name} subtitle={<DeviceCount />} back={back}>
        <AddButtons />
      </PageHeader>
      {kind !== "template" && <HomeAlerts />}
      {kind !== "template" && <StatusChips selected={filter?.chip} onSelect={selectChip} />}
      {fromFeatures("homeSections").map((Section) => (
        <Section />
      ))}
      {(devices.length >= MIN_DEVICES_FOR_SEARCH || search) && (
        <input type="search" aria-label="Find a device" placeholder="Find a device" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
      )}
      {isEmpty && isBuilding && <p class="muted">Devices that are in none of the homes, such as a stairwell's, go here. A building needs none.</p>}
      {isEmpty && !isBuilding && (
        <EmptyState icon={mdiLightbulbOutline} title="Nothing here yet">
          <p>{firstStep(live)}</p>
        </EmptyState>
      )}
      {isFiltered && shown.length === 0 && (
        <EmptyState icon={mdiMagnify} title="No device matches">
          <button onClick={() => (setSearch(""), selectChip())}>Show all</button>
        </EmptyState>
      )}
      <div class="rooms">
        {rooms.map((room) => (!isFiltered || inRoom(room.id).length > 0) && <RoomSection key={room.id} room={room} devices={inRoom(room.id)} />)}
        {inRoom(null).length > 0 && <RoomSection devices={inRoom(null)} />}
      </div>
    </>
  );
}

function firstStep(live: LiveHome): string {
  const { kind, view } = live.home.value!;
  if (view.device_ids) return "The devices that you were given are no longer here.";
  if (kind === "template") return live.hasRole("member") ? "Add a slot for each device that a home made from this template gets." : "This template has no slots.";
  return live.hasRole("resident") ? "Add a device. If you have no hardware at hand, a simulator can play its part." : "Devices show here as soon as a member adds them.";
}

function AddButtons() {
  const live = useHome();
  const { kind } = live.home.value!;
  return (
    <>
      {live.hasRole("member") && (
        <button onClick={() => addRoom(live)}>
          <Icon path={mdiHomePlusOutline} /> <span class="wide-only">Add room</span>
        </button>
      )}
      {live.hasRole("resident") && (
        <button class={kind === "building" ? undefined : "primary"} onClick={() => addDevice(live)}>
          <Icon path={mdiPlus} /> <span class="wide-only">{kind === "template" ? "Add slot" : "Add device"}</span>
        </button>
      )}
    </>
  );
}

function DeviceCount() {
  const live = useHome();
  const { kind, view } = live.home.value!;
  const devices = [...live.devices.value.values()];
  const count = (noun: string) => `${devices.length} ${noun}${devices.length === 1 ? "" : "s"}`;
  if (kind === "template") return <>Template with {count("slot")}</>;
  const online = devices.filter((each) => each.value.online).length;
  const limit = view.health_only ? " · Let: you see only health and meter totals" : view.device_ids ? " · You see only those shared with you" : "";
  return <>{(devices.length ? `${online} of ${count("device")} online` : "No devices") + limit}</>;
}
