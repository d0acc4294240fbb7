import { mdiBatteryAlertVariantOutline } from "@mdi/js";
import type { Signal } from "@preact/signals";
import type { Device } from "../api/types";
import { useHome } from "../live/home";
import { Icon } from "../ui/basics";
import { commandNote, Control } from "./Control";
import { hasLowBattery, headlineProperty, isAlarmed, mainProperty, summaryOf, textOf, toneOf } from "./describe";
import { iconOf, looksOf } from "./looks";

/** The icon, in the colour of what the device is doing. */
export function Emblem({ device }: { device: Device }) {
  return (
    <span class={`emblem ${looksOf(device).family} ${toneOf(device)}`}>
      <Icon path={iconOf(device)} />
    </span>
  );
}

export function Tile({ held }: { held: Signal<Device> }) {
  const device = held.value;
  const main = useHome().allows("guest") ? mainProperty(device) : undefined;
  const headline = headlineProperty(device);
  const wide = main && main.kind !== "boolean";
  const state = device.online || isAlarmed(device) ? summaryOf(device, { besides: wide ? main : headline }) : "Offline";
  return (
    <li class={`device ${looksOf(device).family} ${toneOf(device)} ${wide ? "wide" : ""}`}>
      <Emblem device={device} />
      <a href={`/homes/${device.home_id}/devices/${device.id}`}>{device.name}</a>
      <p>
        {commandNote(device) ?? state}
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
      {headline && <b>{textOf(headline, device.state[headline.key])}</b>}
    </li>
  );
}
