import { mdiQrcode } from "@mdi/js";
import { useState } from "preact/hooks";
import { call, get, getAll } from "../api/client";
import { startEdit } from "../api/editing";
import type { Device, Schemas } from "../api/types";
import type { LiveHome } from "../live/home";
import { Copyable, Icon } from "../ui/basics";
import { closeDialog, openDialog, openFormDialog } from "../ui/dialogs";
import { Field } from "../ui/Form";
import { Loaded, useLoad } from "../ui/loading";
import { toastError } from "../ui/toasts";
import { LoopbackNotice, type MqttLogin, MqttLoginFields } from "./addresses";
import { appearanceOf } from "./appearance";

type DeviceWithToken = Schemas["DeviceWithToken"];

const MEMORY_TYPES = ["flag", "counter", "mode"];

function RoomField({ live, initial }: { live: LiveHome; initial?: string | null }) {
  const rooms = live.rooms.value.map((room) => [room.id, room.label] as const);
  return <Field name="room_id" label="Room" initial={initial} options={[["", "No room"], ...rooms]} />;
}

/** A slot has no hardware, and so no serial number. A claimed device's is its maker's. */
function LabelFields({ live, device }: { live: LiveHome; device?: Device }) {
  const tags = <Field name="tags" label="Tags" optional initial={device?.tags.join(", ")} hint="Optional, between commas" />;
  if (live.home.value!.kind === "template" || device?.claimed) return tags;
  return (
    <div class="field-pair">
      <Field name="serial" label="Serial number" optional initial={device?.serial} hint="Optional" />
      {tags}
    </div>
  );
}

const detailsFrom = (text: (name: string) => string) => ({
  name: text("name"),
  room_id: text("room_id") || null,
  serial: text("serial").trim() || null,
  tags: text("tags").split(/[,;]/).map((each) => each.trim()).filter(Boolean),
});

function TypeField({ types }: { types: Schemas["DeviceType"][] }) {
  const [chosen, setChosen] = useState<Schemas["DeviceType"]>();
  const isMemory = !!chosen && !chosen.custom && MEMORY_TYPES.includes(chosen.key);
  return (
    <fieldset>
      <legend>Type</legend>
      <div class="types">
        {types.toSorted((a, b) => +a.self_describing - +b.self_describing).map((type) => {
          const { key, name, properties } = type;
          const { icon, category } = appearanceOf({ type: key, properties });
          return (
            <label class={category}>
              <input type="radio" name="type" value={key} defaultChecked={key === "light"} onChange={() => setChosen(type)} />
              <Icon path={icon} />
              {name}
            </label>
          );
        })}
      </div>
      {(!chosen || chosen.properties.some((each) => each.writable)) && (
        <label class="check" key={isMemory}>
          <input type="checkbox" name="virtual" defaultChecked={isMemory} /> Virtual: no hardware, it only keeps what it is set to
        </label>
      )}
    </fieldset>
  );
}

export async function addDevice(live: LiveHome, roomId?: string) {
  const types = await getAll<Schemas["DeviceType"]>("/device-types").catch(toastError);
  if (!types) return;
  const { kind, view } = live.home.value!;
  // Its password would open the traffic of a home that is let to others.
  const allowed = types.filter((each) => !view.health_only || each.key !== "mqtt" || each.custom);
  const fields = (
    <>
      {kind !== "template" && (
        <a class="button" href={`/claim?${new URLSearchParams({ home: live.id, ...(roomId && { room: roomId }) })}`}>
          <Icon path={mdiQrcode} /> It has a claim code
        </a>
      )}
      <Field name="name" label="Name" />
      <TypeField types={allowed} />
      <RoomField live={live} initial={roomId} />
      <LabelFields live={live} />
    </>
  );
  openFormDialog(kind === "template" ? "Add a slot" : "Add a device", "Add", fields, async (text) => {
    const body = { ...detailsFrom(text), type: text("type"), virtual: !!text("virtual") };
    const added = await call<DeviceWithToken>("POST", `${live.path}/devices`, body);
    if (added.token) showToken(live, added);
  });
}

export function editDevice(live: LiveHome, device: Device) {
  const fields = (
    <>
      <Field name="name" label="Name" initial={device.name} />
      <RoomField live={live} initial={device.room_id} />
      <LabelFields live={live} device={device} />
    </>
  );
  const save = startEdit(`/devices/${device.id}`, device);
  openFormDialog(live.home.value!.kind === "template" ? "Edit slot" : "Edit device", "Save", fields, (text) => save({ ...detailsFrom(text), ...(device.claimed && { serial: device.serial }) }));
}

export function showToken(live: LiveHome, device: DeviceWithToken) {
  if (device.mqtt) openDialog(`Connect to ${device.name}`, <MqttInstructions live={live} id={device.id} login={device.mqtt} />);
  else openDialog(`Connect ${device.name}`, <ConnectInstructions live={live} device={device} />);
}

function Connecting({ live, id, waiting = "Waiting for it to connect…" }: { live: LiveHome; id: string; waiting?: string }) {
  const online = live.devices.value.get(id)?.value.online;
  return (
    <div class="actions connecting">
      <span class={online ? "badge good" : "badge warn"} role="status">
        {online ? "Connected" : waiting}
      </span>
      <button class="primary" onClick={closeDialog}>
        Done
      </button>
    </div>
  );
}

function MqttInstructions({ live, id, login }: { live: LiveHome; id: string; login: MqttLogin }) {
  // Only the help loads late: a password that is shown once must not depend on another request.
  const help = useLoad(() => Promise.all([import("../features/mqtt/SetupHelp"), get<Schemas["Meta"]>("/meta")]), []);
  return (
    <div class="stack">
      <p>This password is shown only once. Any number of devices can share it, and each appears by itself.</p>
      <MqttLoginFields login={login} />
      <Loaded from={help}>{([{ SetupHelp }, meta]) => <SetupHelp login={login} gatewayUrl={meta.gateway_url} />}</Loaded>
      <Connecting live={live} id={id} waiting="Waiting for a device to connect…" />
    </div>
  );
}

function ConnectInstructions({ live, device }: { live: LiveHome; device: DeviceWithToken }) {
  const meta = useLoad(() => get<Schemas["Meta"]>("/meta"), []);
  return (
    <div class="stack">
      <p>This token is shown only once. If you lose it, make a new one on the device's page.</p>
      <Copyable label="Token" text={device.token} />
      <Loaded from={meta}>
        {({ gateway_url: gateway, command }) => (
          <>
            {connectionOptions(device, gateway, command).map(([label, text]) => (
              <Copyable label={label} text={text} />
            ))}
            {command === "smarthome" && connectionOptions(device, gateway, command).some(([, text]) => text.startsWith(command)) && (
              <small class="muted">
                Run the command where smarthome is installed. In the folder of <code>make run</code>, it is <code>.venv/bin/smarthome</code>.
              </small>
            )}
            <LoopbackNotice host={new URL(gateway).hostname} />
          </>
        )}
      </Loaded>
      <Connecting live={live} id={device.id} />
    </div>
  );
}

function connectionOptions({ type, token, properties, hidden_properties = [] }: DeviceWithToken, gateway: string, command: string): [string, string][] {
  if (type === "shelly") return [["Paste into the Shelly's Outbound WebSocket setting, then restart it", `${gateway}/shelly?token=${token}`]];
  const firmware: [string, string] = ["Or connect your own firmware to", `${gateway}/device?token=${token}`];
  if (type === "hub") {
    const bridge = `${command} bridge zigbee2mqtt --mqtt mqtt://localhost:1883 --url ${gateway}/device --token ${token}`;
    return [["Bridge Zigbee2MQTT", bridge], firmware];
  }
  if (properties.length + hidden_properties.length === 0) return [["Connect your firmware to", firmware[1]]];
  return [["Try it with a simulator", `${command} simulate --url ${gateway} --device-token ${token}`], firmware];
}
