import { mdiDeleteOutline, mdiKeyChange, mdiLinkOff, mdiPencilOutline, mdiRobotIndustrialOutline } from "@mdi/js";
import { lazy, useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { call, get } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { useCommandStatus, Control } from "../../devices/Control";
import { formatValue, isMeter, isMqtt, labelOf } from "../../devices/describe";
import { editDevice, showToken } from "../../devices/dialogs";
import { DeviceIcon, Tile } from "../../devices/Tile";
import { useHome } from "../../live/home";
import { useLiveLoad } from "../../live/useLiveLoad";
import { NotFound } from "../../shell/Unavailable";
import { fromFeatures } from "../../shell/pages";
import { Card, DateTime, EmptyState, Icon, PageHeader } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { confirm } from "../../ui/dialogs";
import { Menu } from "../../ui/Menu";
import { toast } from "../../ui/toasts";
import "./device.css";
import { Energy } from "./Energy";
import { History } from "./History";
import { RecentCommands } from "./RecentCommands";

const MqttSections = lazy(() => import("../mqtt/MqttSections"));

export default function DevicePage({ deviceId }: { deviceId: string }) {
  const live = useHome();
  const device = live.devices.value.get(deviceId)?.value;
  if (device) return <Details key={device.id} device={device} />;
  return live.home.value!.kind === "fleet" ? <OffTheLine /> : <NotFound />;
}

function OffTheLine() {
  return (
    <>
      <PageHeader title="Not on the line" back={{ href: useHome().path, label: "Test line" }} />
      <EmptyState icon={mdiRobotIndustrialOutline} title="This unit has left the line">
        <p>It was claimed or revoked, its testing has ended, or it has not connected for some time.</p>
      </EmptyState>
    </>
  );
}

/** When an offline device was last heard, or null if never. It is asked for, since live messages have the device's own times. */
function useLastSeen({ id, online, last_seen }: Device) {
  const live = useHome();
  const isShown = !online && live.seesAll && live.home.value!.kind !== "template";
  const load = async () => (isShown ? (await get<Device>(`/devices/${id}`)).last_seen : undefined);
  const { data } = useLiveLoad(load, [isShown, last_seen], (message) => (message.type === "state" || message.type === "presence") && message.device_id === id);
  return isShown ? data : undefined;
}

function Details({ device }: { device: Device }) {
  const live = useHome();
  const { name, kind } = live.home.value!;
  const lastSeen = useLastSeen(device);
  return (
    <>
      <PageHeader title={device.name} subtitle={<DeviceMeta device={device} lastSeen={lastSeen} />} back={{ href: live.path, label: kind === "building" ? "Shared spaces" : kind === "fleet" ? "Test line" : name }}>
        {live.mayEdit(device) && kind !== "fleet" && <Actions device={device} />}
      </PageHeader>
      {device.claimed && lastSeen === null && <p class="muted">Switch it on, and put it on your network as its instructions say. It then connects by itself.</p>}
      {kind === "template" ? <Slot device={device} /> : <Activity device={device} />}
      {fromFeatures("deviceSections").map((Section) => (
        <Section device={device} />
      ))}
      <p class="device-identity muted">
        {device.serial && (
          <>
            Serial number <code>{device.serial}</code> ·{" "}
          </>
        )}
        Type <code>{device.type}</code> · ID <code>{device.id}</code>
      </p>
    </>
  );
}

function Slot({ device }: { device: Device }) {
  return (
    <Card title="Slot" action={<DeviceIcon device={device} />}>
      <p class="muted">
        {device.hub_id
          ? "It connects through a hub or MQTT, so in a new home the slot stays empty until you match a device to it."
          : `Each home that is made from this template gets a device like this${device.virtual ? "" : ", with a token of its own"}.`}{" "}
        The template's scenes and rules can name it.
      </p>
      {device.properties.length > 0 && <p>It has: {device.properties.map(labelOf).join(", ")}.</p>}
    </Card>
  );
}

function Activity({ device }: { device: Device }) {
  const live = useHome();
  const { health_only: isHealthOnly } = live.home.value!.view;
  // Rises when a reading is struck out or restored, which changes all that is made from readings.
  const [revision, setRevision] = useState(0);
  const history = { device, revision, onRevised: () => setRevision((count) => count + 1) };
  const children = [...live.devices.value.values()].filter((each) => each.peek().hub_id === device.id);
  const hasState = !isMqtt(device) && (device.properties.length > 0 || children.length === 0);
  return (
    <>
      {children.length > 0 && (
        <ul class="devices" aria-label={isMqtt(device) ? "Devices that came by MQTT" : "Devices behind this hub"}>
          {children.map((each) => (
            <Tile key={each.peek().id} deviceSignal={each} />
          ))}
        </ul>
      )}
      {isMqtt(device) && children.length === 0 && !live.home.value!.view.device_ids && (
        <p class="muted">No devices yet. Each one appears here once it has connected and announced itself.</p>
      )}
      {isMqtt(device) && live.mayEdit(device) && <MqttSections device={device} />}
      {hasState && <CurrentState device={device} />}
      {!isHealthOnly && <History {...history} />}
      <div class="columns">
        {device.properties.some(isMeter) && <Energy {...history} />}
        {!isHealthOnly && device.properties.some((each) => each.writable) && <RecentCommands device={device} />}
      </div>
    </>
  );
}

function DeviceMeta({ device, lastSeen }: { device: Device; lastSeen?: string | null }) {
  const live = useHome();
  const room = live.rooms.value.find((each) => each.id === device.room_id);
  const hub = live.devices.value.get(device.hub_id ?? "")?.value;
  const { kind, view } = live.home.value!;
  const isSlot = kind === "template";
  return (
    <span class="device-meta">
      <span class={device.online ? "badge good" : "badge"}>{device.virtual ? "Virtual" : isSlot ? "Slot" : device.online ? "Online" : "Offline"}</span>
      {room && <span>{room.label}</span>}
      {hub && <a href={`${live.path}/devices/${hub.id}`}>through {hub.name}</a>}
      {lastSeen !== undefined && <span>{lastSeen ? <>No reports since <DateTime at={lastSeen} /></> : "It has not connected yet"}</span>}
      {device.household !== view.household && <span>{device.household ? "Added by the residents" : "Installed by the owner"}</span>}
      {device.tags.map((tag) => (
        <a class="badge tag" href={`${live.path}?search=${encodeURIComponent(tag)}`}>
          {tag}
        </a>
      ))}
    </span>
  );
}

function Actions({ device }: { device: Device }) {
  const live = useHome();
  const { route } = useLocation();
  const path = `/devices/${device.id}`;
  const { kind, view } = live.home.value!;
  const hasToken = !device.claimed && !device.hub_id && !device.virtual && kind !== "template" && !(isMqtt(device) && view.health_only);
  const [secret, consequence] = isMqtt(device)
    ? ["password", "Everything that uses the old one is disconnected at once, until you give it the new one. Names, rules and history stay."]
    : ["token", "The old one stops working at once. The device's name, rules and history stay."];
  const newToken = () =>
    confirm(`Make a new ${secret}?`, consequence, `Make a new ${secret}`, async () =>
      showToken(live, await call<Schemas["DeviceWithToken"]>("POST", `${path}/token`)),
    );
  const remove = () =>
    confirmChange({
      title: `Delete ${device.name}?`,
      path,
      text: kind === "template" ? "This cannot be undone." : "Its history is deleted too. This cannot be undone.",
      submit: "Delete",
      make: () => call("DELETE", path).then(() => route(live.path, true)),
    });
  async function giveUp() {
    await call("DELETE", `${path}/claim`);
    toast(`${device.name} is released.`);
    route(live.path, true);
  }
  const release = () =>
    confirmChange({
      title: `Release ${device.name}?`,
      path,
      text: "Do this before you sell it, give it away or take it to another home. It leaves this home, and its history is erased for good.",
      submit: "Release",
      make: giveUp,
    });
  const items = [
    hasToken && { label: `New ${secret}`, icon: mdiKeyChange, onSelect: newToken },
    device.claimed ? { label: "Release", icon: mdiLinkOff, onSelect: release, danger: true } : { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
  ];
  return (
    <>
      <button onClick={() => editDevice(live, device)}>
        <Icon path={mdiPencilOutline} /> Edit
      </button>
      <Menu label="More actions" items={items} />
    </>
  );
}

function CurrentState({ device }: { device: Device }) {
  const { health_only: isHealthOnly } = useHome().home.value!.view;
  const controls = device.properties.filter((each) => each.writable);
  const readings = device.properties.filter((each) => !each.writable);
  const status = (
    <span class="actions">
      <span class="muted" role="status">
        {useCommandStatus(device)}
      </span>
      <DeviceIcon device={device} />
    </span>
  );
  return (
    <Card title={isHealthOnly ? "Health" : "Now"} action={status}>
      {isHealthOnly && <p class="muted">While the home is let, you see only whether a device is online, and any battery, signal, alarm or meter that it has.</p>}
      {!isHealthOnly && device.properties.length === 0 && <p class="muted">Nothing yet. It describes itself when it connects.</p>}
      <div class="columns current-state">
        {controls.length > 0 && (
          <ul class="rows">
            {controls.map((property) => (
              <li key={property.key}>
                <span>{labelOf(property)}</span>
                <Control device={device} property={property} />
              </li>
            ))}
          </ul>
        )}
        {readings.length > 0 && (
          <dl class="stats">
            {readings.map((property) => (
              <div key={property.key}>
                <dt>{labelOf(property)}</dt>
                {/* In a narrow box, the unit goes to the next line whole. */}
                <dd>{formatValue(property, device.state[property.key]).replace(/\s/g, " ")}</dd>
              </div>
            ))}
          </dl>
        )}
      </div>
    </Card>
  );
}
