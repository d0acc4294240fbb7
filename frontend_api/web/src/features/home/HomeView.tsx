import { mdiHomePlusOutline, mdiLightbulbOutline, mdiMagnify, mdiPlus } from "@mdi/js";
import type { Signal } from "@preact/signals";
import { useState } from "preact/hooks";
import type { Device } from "../../api/types";
import { addDevice } from "../../devices/dialogs";
import { useHome } from "../../live/home";
import { listed } from "../../shell/pages";
import { Empty, Icon, PageHeader } from "../../ui/basics";
import { type Fact, Glance } from "./Glance";
import "./home.css";
import { addRoom, RoomSection } from "./Room";

const SEARCH_FROM_DEVICES = 30;

export function HomeView() {
  const live = useHome();
  const [search, setSearch] = useState("");
  // Fixed when it is chosen, so that a light does not vanish under the finger that switches it off.
  const [only, setOnly] = useState<{ fact: Fact; devices: Set<Signal<Device>> }>();
  // `peek`, so that a reading redraws its tile and not this page. An edit replaces `live.devices`.
  const devices = [...live.devices.value.values()];
  const rooms = live.rooms.value;
  const sought = search.trim().toLowerCase();
  const shown = devices.filter((each) => (!only || only.devices.has(each)) && each.peek().name.toLowerCase().includes(sought));
  const inRoom = (id: string | null) => shown.filter((each) => each.peek().room_id === id);
  const narrowed = !!(only || sought);
  const choose = (fact?: Fact) => setOnly(fact && { fact, devices: new Set(devices.filter((each) => fact.concerns(each.peek()))) });
  return (
    <>
      <PageHeader title={live.home.value!.name} subtitle={<Presence />}>
        {live.allows("member") && (
          <>
            <button onClick={() => addRoom(live)}>
              <Icon path={mdiHomePlusOutline} /> <span class="wide-only">Add room</span>
            </button>
            <button class="primary" onClick={() => addDevice(live)}>
              <Icon path={mdiPlus} /> <span class="wide-only">Add device</span>
            </button>
          </>
        )}
      </PageHeader>
      <Glance chosen={only?.fact} onChoose={choose} />
      {listed("homeSections").map((Section) => (
        <Section />
      ))}
      {(devices.length >= SEARCH_FROM_DEVICES || search) && (
        <input type="search" aria-label="Find a device" placeholder="Find a device" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
      )}
      {devices.length + rooms.length === 0 && (
        <Empty icon={mdiLightbulbOutline} title="Nothing here yet">
          <p>{live.allows("member") ? "Add a device. If you have no hardware at hand, a simulator can play its part." : "Devices show here as soon as a member adds them."}</p>
        </Empty>
      )}
      {narrowed && shown.length === 0 && (
        <Empty icon={mdiMagnify} title="No device matches">
          <button onClick={() => (setSearch(""), choose())}>Show all</button>
        </Empty>
      )}
      <div class="rooms">
        {rooms.map((room) => (!narrowed || inRoom(room.id).length > 0) && <RoomSection key={room.id} room={room} devices={inRoom(room.id)} />)}
        {inRoom(null).length > 0 && <RoomSection devices={inRoom(null)} />}
      </div>
    </>
  );
}

function Presence() {
  const devices = [...useHome().devices.value.values()];
  const online = devices.filter((each) => each.value.online).length;
  return <>{devices.length ? `${online} of ${devices.length} ${devices.length === 1 ? "device" : "devices"} online` : "No devices"}</>;
}
