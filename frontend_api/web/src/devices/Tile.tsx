import { mdiBatteryAlertVariantOutline } from "@mdi/js";
import type { Signal } from "@preact/signals";
import type { Device } from "../api/types";
import { useHome } from "../live/home";
import { Icon } from "../ui/basics";
import { appearanceOf, iconOf } from "./appearance";
import { useCommandStatus, Control } from "./Control";
import { formatValue, hasLowBattery, headlineProperty, isAlarmed, mainProperty, statusOf, summaryOf } from "./describe";

/** The icon, in the colour of what the device is doing. */
export function DeviceIcon({ device }: { device: Device }) {
  return (
    <span class={`device-icon ${appearanceOf(device).category} ${statusOf(device)}`}>
      <Icon path={iconOf(device)} />
    </span>
  );
}

export function Tile({ deviceSignal }: { deviceSignal: Signal<Device> }) {
  const device = deviceSignal.value;
  const main = useHome().hasRole("guest") ? mainProperty(device) : undefined;
  const headline = headlineProperty(device);
  const wide = main && main.kind !== "boolean";
  const state = device.online || isAlarmed(device) ? summaryOf(device, { except: wide ? main : headline }) : "Offline";
  return (
    <li class={`device ${appearanceOf(device).category} ${statusOf(device)} ${wide ? "wide" : ""}`}>
      <DeviceIcon device={device} />
      <a href={`/homes/${device.home_id}/devices/${device.id}`}>{device.name}</a>
      <p>
        {useCommandStatus(device) ?? state}
        {hasLowBattery(device) && (
          <span class="error" role="img" aria-label="Low battery" title="Low battery">
            <Icon path={mdiBatteryAlertVariantOutline} />
          </span>
        )}
      </p>
      {main && (
        <div class="control">
          <Control device={device} property={main} compact />
        </div>
      )}
      {headline && <b>{formatValue(headline, device.state[headline.key])}</b>}
    </li>
  );
}
