import { mdiDeleteOutline, mdiKeyChange, mdiPencilOutline } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useEffect } from "preact/hooks";
import { call, get, type Page } from "../../api/client";
import type { Command, Device, Schemas } from "../../api/types";
import { commandNote, Control } from "../../devices/Control";
import { labelOf, textOf } from "../../devices/describe";
import { editDevice, showToken } from "../../devices/dialogs";
import { useHome } from "../../live/home";
import { NotFound } from "../../shell/App";
import { Card, IconButton, PageHeader, When } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { History } from "./History";

export default function DevicePage({ deviceId }: { deviceId: string }) {
  const live = useHome();
  const { route } = useLocation();
  const device = live.devices.value.get(deviceId)?.value;
  if (!device) return <NotFound />;

  const path = `/devices/${device.id}`;
  const room = live.rooms.value.find((each) => each.id === device.room_id);
  const newToken = () =>
    confirm(
      "Make a new token?",
      "The old one stops working at once. The name and history stay, so this is also how to replace the hardware.",
      "Make a new token",
      async () => showToken(live, await call<Schemas["DeviceWithToken"]>("POST", `${path}/token`)),
    );
  const remove = () =>
    confirm(`Delete ${device.name}?`, "Its history is deleted too. This cannot be undone.", "Delete", async () => {
      await call("DELETE", path);
      route(live.path, true);
    });
  const status = (
    <>
      <span class={device.online ? "badge good" : "badge"}>{device.online ? "Online" : "Offline"}</span> {room?.name}
      {!device.online && device.last_seen && (
        <>
          {" "}
          · last seen <When at={device.last_seen} />
        </>
      )}
    </>
  );
  return (
    <>
      <PageHeader title={device.name} subtitle={status}>
        {live.allows("member") && (
          <>
            <IconButton icon={mdiPencilOutline} label="Edit device" onClick={() => editDevice(live, device)} />
            {!device.hub_id && <IconButton icon={mdiKeyChange} label="New token" onClick={newToken} />}
            <IconButton icon={mdiDeleteOutline} label="Delete device" onClick={remove} />
          </>
        )}
      </PageHeader>
      <div class="columns">
        <Card title="Now" action={<span role="status">{commandNote(device)}</span>}>
          {device.properties.length === 0 && <p class="muted">Nothing yet. It describes itself when it connects.</p>}
          <ul class="rows">
            {device.properties.map((property) => (
              <li key={property.key}>
                <span>{labelOf(property)}</span>
                <Control device={device} property={property} />
              </li>
            ))}
          </ul>
        </Card>
        {device.properties.some((each) => each.writable) && <RecentCommands device={device} />}
      </div>
      <History key={device.id} device={device} />
    </>
  );
}

function RecentCommands({ device }: { device: Device }) {
  const live = useHome();
  const recent = useLoad(() => get<Page<Command>>(`/devices/${device.id}/commands?limit=5`), [device.id]);
  useEffect(
    () =>
      live.listen((message) => {
        if (message.type === "snapshot" || (message.type === "command" && message.command.device_id === device.id)) recent.reload();
      }),
    [device.id],
  );
  const asked = (command: Command) =>
    device.properties
      .filter((each) => each.key in command.set)
      .map((each) => `${labelOf(each)}: ${textOf(each, command.set[each.key])}`)
      .join(", ");
  const tones: Record<string, string> = { confirmed: "good", refused: "bad", expired: "bad", unconfirmed: "bad" };
  return (
    <Card title="Recent commands">
      <Loaded from={recent}>
        {({ items }) => (
          <ul class="rows">
            {items.length === 0 && <li class="muted">None yet. Use a control, and its outcome shows here.</li>}
            {items.map((command) => (
              <li key={command.id}>
                <span>
                  {asked(command)}
                  <small>
                    {command.cause.name} · <When at={command.created_at} /> {command.reason && `· ${command.reason}`}
                  </small>
                </span>
                <span class={`badge ${tones[command.status] ?? ""}`}>{command.status}</span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
