import { mdiDeleteOutline, mdiPencilOutline, mdiPlus } from "@mdi/js";
import type { Signal } from "@preact/signals";
import { call } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Device, Room } from "../../api/types";
import { findNumber, formatQuantity } from "../../devices/describe";
import { Tile } from "../../devices/Tile";
import { type LiveHome, useHome } from "../../live/home";
import { Icon } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { openFormDialog } from "../../ui/dialogs";
import { Menu } from "../../ui/Menu";
import { NameField } from "../../ui/NameField";
import type { Labelled } from "../../ui/names";
import { toastError } from "../../ui/toasts";

const MAX_TILES_PER_COLUMN = 12;

export const addDevice = (live: LiveHome, roomId?: string) => import("../../devices/dialogs").then((dialogs) => dialogs.addDevice(live, roomId), toastError);

export function addRoom(live: LiveHome) {
  openFormDialog("Add a room", "Add", <NameField noun="room" among={live.rooms.value} />, (text) => call("POST", `${live.path}/rooms`, { name: text("name") }));
}

/** Without a `room`, the devices that are in none. */
export function RoomSection({ room, devices }: { room?: Labelled<Room>; devices: Signal<Device>[] }) {
  const live = useHome();
  const { kind, view } = live.home.value!;
  const noun = kind === "template" ? "slot" : "device";
  return (
    <section class={devices.length > MAX_TILES_PER_COLUMN ? "room large" : "room"}>
      <header>
        <h2>{room?.label ?? (live.rooms.value.length ? "No room" : kind === "template" ? "Slots" : "Devices")}</h2>
        {room && <Climate devices={devices} />}
        {room && live.hasRole("member") && <RoomMenu room={room} noun={noun} />}
      </header>
      {devices.length > 0 ? (
        <ul class="devices">
          {devices.map((each) => (
            <Tile key={each.peek().id} deviceSignal={each} />
          ))}
        </ul>
      ) : room && live.hasRole("resident") ? (
        <button class="room-empty" aria-label={`Add a ${noun} to ${room.label}`} onClick={() => addDevice(live, room.id)}>
          <Icon path={mdiPlus} /> Add a {noun}
        </button>
      ) : (
        <p class="muted">{view.health_only ? "The owner has no devices here." : `No ${noun}s here yet.`}</p>
      )}
    </section>
  );
}

function Climate({ devices }: { devices: Signal<Device>[] }) {
  const online = devices.map((each) => each.value).filter((each) => each.online);
  const mean = (key: string, unit: string) => {
    const values = online.flatMap((device) => findNumber(device, (each) => each.key === key && each.unit === unit) ?? []);
    return values.length ? values.reduce((sum, value) => sum + value) / values.length : undefined;
  };
  const [temperature, humidity] = [mean("temperature", "°C"), mean("humidity", "%")];
  const parts = [temperature !== undefined && formatQuantity(temperature, "°C"), humidity !== undefined && formatQuantity(Math.round(humidity), "%")];
  return <span class="room-climate">{parts.filter(Boolean).join(" · ")}</span>;
}

function RoomMenu({ room, noun }: { room: Labelled<Room>; noun: string }) {
  const live = useHome();
  const path = `/rooms/${room.id}`;
  function rename() {
    const save = startEdit(path, room);
    openFormDialog("Rename room", "Save", <NameField noun="room" among={live.rooms.value} editing={room} />, (text) => save({ name: text("name") }));
  }
  const remove = () => confirmChange({ title: `Delete ${room.label}?`, path, text: `No ${noun} is deleted with it.`, submit: "Delete", make: () => call("DELETE", path) });
  const items = [
    { label: `Add a ${noun}`, icon: mdiPlus, onSelect: () => addDevice(live, room.id) },
    { label: "Rename", icon: mdiPencilOutline, onSelect: rename },
    { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
  ];
  return <Menu label={`Actions for ${room.label}`} items={items} />;
}
