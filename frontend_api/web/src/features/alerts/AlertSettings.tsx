import type { ComponentChildren } from "preact";
import { call, get } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { isParent } from "../../devices/describe";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Card } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { formatDuration } from "../automations/describe";
import type { Alert } from "./AlertRows";

type Kind = Exclude<Alert["kind"], "rollout_halted">;
type Settings = Partial<Schemas["HomeAlertSettings"]>;

const KINDS: Record<Kind, [label: string, hint: string]> = {
  alarm: ["Alarms", "Smoke, gas or a leak. Repeated until someone acknowledges it."],
  offline: ["Alarms out of reach", "A device with an alarm has been offline too long."],
  battery_low: ["Low batteries", "At 20% or less, or when the device says so."],
  automation_failing: ["Failing automations", "Three runs in a row have failed."],
  destination_failing: ["Failing phones and webhooks", "Messages to one keep failing."],
};
const OFFLINE_LIMITS_S = [300, 1800, 7200, 21_600, 86_400];

function useSettings(owner: string) {
  const path = `${owner}/alert-settings`;
  const loading = useLiveLoad(() => get<Settings>(path), [path], (message) => isOutdated(message, "alert_settings"));
  return { ...loading, change: (patch: Settings) => call("PATCH", path, patch).then(loading.reload) };
}

interface SwitchesProps {
  kinds: Kind[];
  settings: ReturnType<typeof useSettings>;
  canEdit: boolean;
  /** For a device, those of its home. */
  above?: Settings;
  /** Whether these are the owner's in a let home, which cannot keep an alarm from its household. */
  isLet: boolean;
  children?: ComponentChildren;
}

function Switches({ kinds, settings, canEdit, above, isLet, children }: SwitchesProps) {
  const { view } = useHome().home.value!;
  const silenced = isLet ? "Staff will then get no alert of smoke, gas or a leak, here or on a phone. The household still will." : "Smoke, gas or a leak will then raise no alert, here or on a phone.";
  function toggle(kind: Kind, isOn: boolean) {
    const save = () => settings.change({ [kind]: !isOn });
    if (kind === "alarm" && isOn) confirm("Switch off alerts for alarms?", silenced, "Switch off", save);
    else save().catch(toastError);
  }
  return (
    <Loaded from={settings}>
      {(values) => (
        <ul class="rows">
          {kinds.map((kind) => {
            const [label, hint] = KINDS[kind];
            const isOnlyForStaff = isLet && kind === "alarm";
            const isAlwaysOn = isOnlyForStaff && view.household;
            const isOffAbove = above?.[kind] === false && !isAlwaysOn;
            const isOn = isAlwaysOn || (!!values[kind] && !isOffAbove);
            return (
              <li key={kind}>
                <span>
                  {label}
                  <small>
                    {isOffAbove ? "Switched off for the whole home." : hint} {isOnlyForStaff && "The owner cannot switch it off for the household."}
                  </small>
                </span>
                {canEdit && !isOffAbove ? <button role="switch" aria-checked={isOn} aria-label={label} onClick={() => toggle(kind, isOn)} /> : <span class={isOn ? "badge good" : "badge"}>{isOn ? "On" : "Off"}</span>}
              </li>
            );
          })}
          {children}
        </ul>
      )}
    </Loaded>
  );
}

export function HomeAlertSettings() {
  const live = useHome();
  const settings = useSettings(live.path);
  const isLet = !!live.home.value!.let_since;
  const limit = settings.data?.offline_after_s ?? 0;
  return (
    <Card title="What raises an alert">
      <Switches kinds={Object.keys(KINDS) as Kind[]} settings={settings} canEdit={live.hasRole("member")} isLet={isLet}>
        <li>
          <label for="offline-after">Offline for too long is</label>
          <select id="offline-after" disabled={!live.hasRole("member")} value={limit} onChange={(event) => settings.change({ offline_after_s: Number(event.currentTarget.value) }).catch((error) => (toastError(error), settings.reload()))}>
            {[...new Set([...OFFLINE_LIMITS_S, limit])].sort((a, b) => a - b).map((each) => (
              <option value={each}>{formatDuration(each)}</option>
            ))}
          </select>
        </li>
      </Switches>
      {isLet && <p class="muted">These are the owner's settings. They do not apply to the household's own devices, automations and phones.</p>}
    </Card>
  );
}

export default function DeviceAlertSettings({ device }: { device: Device }) {
  const has = (...meanings: string[]) => device.properties.some((each) => meanings.includes(each.meaning ?? ""));
  const applies = { alarm: has("alarm"), offline: isParent(device) || (has("alarm") && !device.virtual), battery_low: has("battery", "battery_low") };
  const kinds = (Object.keys(applies) as (keyof typeof applies)[]).filter((kind) => applies[kind]);
  const isOnTheLine = useHome().home.value!.kind === "fleet";
  return kinds.length && !isOnTheLine ? <DeviceSwitches device={device} kinds={kinds} /> : null;
}

function DeviceSwitches({ device, kinds }: { device: Device; kinds: Kind[] }) {
  const live = useHome();
  const ofHome = useSettings(live.path);
  return (
    <Card title="Alerts from this device">
      <Switches kinds={kinds} settings={useSettings(`/devices/${device.id}`)} canEdit={live.mayEdit(device)} above={device.household ? undefined : ofHome.data} isLet={!!live.home.value!.let_since && !device.household} />
    </Card>
  );
}
