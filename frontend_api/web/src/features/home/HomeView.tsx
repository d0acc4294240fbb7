import { mdiDeleteOutline, mdiLightbulbOutline, mdiPencilOutline, mdiPlus } from "@mdi/js";
import type { Signal } from "@preact/signals";
import { call } from "../../api/client";
import type { Device, Room } from "../../api/types";
import { commandNote, Control } from "../../devices/Control";
import { iconOf, mainProperty, summaryOf, toneOf } from "../../devices/describe";
import { addDevice } from "../../devices/dialogs";
import { useHome } from "../../live/home";
import { Empty, Icon, IconButton, PageHeader } from "../../ui/basics";
import { ask, confirm } from "../../ui/dialogs";
import { Field } from "../../ui/Form";

export function HomeView() {
  const live = useHome();
  const devices = [...live.devices.value.values()];
  // `peek`, so that a reading redraws its tile and not this page. A move replaces `live.devices`.
  const inRoom = (id: string | null) => devices.filter((each) => each.peek().room_id === id);
  const addRoom = () =>
    ask("Add a room", "Add", <Field name="name" label="Name" />, (text) => call("POST", `${live.path}/rooms`, { name: text("name") }));
  return (
    <>
      <PageHeader title={live.home.value!.name} subtitle={<Presence />}>
        {live.allows("member") && (
          <>
            <button onClick={addRoom}>Add room</button>
            <button class="primary" onClick={() => addDevice(live)}>
              <Icon path={mdiPlus} /> Add device
            </button>
          </>
        )}
      </PageHeader>
      {devices.length + live.rooms.value.length === 0 && (
        <Empty icon={mdiLightbulbOutline} title="Nothing here yet">
          <p>Add a device. If you have no hardware at hand, a simulator can play its part.</p>
        </Empty>
      )}
      <div class="rooms">
        {live.rooms.value.map((room) => (
          <RoomSection key={room.id} room={room} devices={inRoom(room.id)} />
        ))}
        {inRoom(null).length > 0 && <RoomSection devices={inRoom(null)} />}
      </div>
    </>
  );
}

function Presence() {
  const devices = [...useHome().devices.value.values()];
  const online = devices.filter((each) => each.value.online).length;
  return <>{devices.length ? `${online} of ${devices.length} devices online` : "No devices"}</>;
}

function RoomSection({ room, devices }: { room?: Room; devices: Signal<Device>[] }) {
  const live = useHome();
  const path = `/rooms/${room?.id}`;
  const rename = () =>
    ask("Rename room", "Save", <Field name="name" label="Name" initial={room?.name} />, (text) => call("PATCH", path, { name: text("name") }));
  const remove = () =>
    confirm(`Delete ${room?.name}?`, "Its devices stay in the home, without a room.", "Delete", () => call("DELETE", path));
  return (
    <section class={devices.length > 6 ? "room wide" : "room"}>
      <header>
        <h2>{room?.name ?? (live.rooms.value.length ? "No room" : "Devices")}</h2>
        {room && live.allows("member") && (
          <span>
            <IconButton icon={mdiPlus} label={`Add a device to ${room.name}`} onClick={() => addDevice(live, room.id)} />
            <IconButton icon={mdiPencilOutline} label={`Rename ${room.name}`} onClick={rename} />
            <IconButton icon={mdiDeleteOutline} label={`Delete ${room.name}`} onClick={remove} />
          </span>
        )}
      </header>
      {devices.length === 0 && <p class="muted">No devices here yet.</p>}
      <ul class="tiles">
        {devices.map((each) => (
          <Tile key={each.peek().id} held={each} />
        ))}
      </ul>
    </section>
  );
}

function Tile({ held }: { held: Signal<Device> }) {
  const device = held.value;
  const main = mainProperty(device);
  return (
    <li class={`tile ${toneOf(device)}`}>
      <Icon path={iconOf(device)} />
      <a href={`/homes/${device.home_id}/devices/${device.id}`}>{device.name}</a>
      <p>{commandNote(device) ?? (device.online ? summaryOf(device) : "Offline")}</p>
      {main && (
        <div class="control">
          <Control device={device} property={main} compact />
        </div>
      )}
    </li>
  );
}
