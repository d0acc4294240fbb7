import { mdiAlert, mdiBatteryAlertVariantOutline, mdiDoorOpen, mdiFlash, mdiLanDisconnect, mdiLightbulb, mdiLockOpenVariant, mdiRadiator, mdiShieldCheck } from "@mdi/js";
import type { Device } from "../../api/types";
import { hasLowBattery, isAlarmed, isOpen, numberOf, quantity, toneOf } from "../../devices/describe";
import { type Family, looksOf } from "../../devices/looks";
import { useHome } from "../../live/home";
import { Icon } from "../../ui/basics";

/** Something to know about the whole home, and the devices that it is about. */
export interface Fact {
  icon: string;
  tone: Family | "alarm" | "offline";
  concerns: (device: Device) => boolean;
  /** Nothing, if it is not worth saying just now. */
  say: (devices: Device[]) => string | false;
}

const count = (one: string, many = one) => (devices: Device[]) => `${devices.length} ${devices.length === 1 ? one : many}`;
const watts = (device: Device) => numberOf(device, (each) => each.meaning === "power");
const isShut = (device: Device) => device.state.locked === true || device.state.open === false || device.state.contact === true;

const FACTS: Fact[] = [
  { icon: mdiAlert, tone: "alarm", concerns: isAlarmed, say: count("alarm", "alarms") },
  { icon: mdiLightbulb, tone: "light", concerns: (each) => looksOf(each).family === "light" && toneOf(each) === "active", say: count("light on", "lights on") },
  { icon: mdiRadiator, tone: "heat", concerns: (each) => each.online && each.state.heating === true, say: count("heating") },
  {
    icon: mdiFlash,
    tone: "power",
    concerns: (each) => each.online && watts(each) !== undefined,
    say: (devices) => quantity(Math.round(devices.reduce((sum, each) => sum + watts(each)!, 0)), "W"),
  },
  { icon: mdiDoorOpen, tone: "door", concerns: isOpen, say: count("open") },
  { icon: mdiLockOpenVariant, tone: "door", concerns: (each) => each.state.locked === false, say: count("unlocked") },
  {
    icon: mdiShieldCheck,
    tone: "door",
    concerns: (each) => looksOf(each).family === "door",
    // An offline contact proves nothing.
    say: (devices) => devices.every((each) => each.online && isShut(each)) && "All closed",
  },
  { icon: mdiBatteryAlertVariantOutline, tone: "heat", concerns: hasLowBattery, say: count("low battery", "low batteries") },
  { icon: mdiLanDisconnect, tone: "offline", concerns: (each) => !each.online, say: count("offline") },
];

/** The home in a few words. Pressing a fact shows only the devices that it is about. */
export function Glance({ chosen, onChoose }: { chosen?: Fact; onChoose: (fact?: Fact) => void }) {
  const devices = Array.from(useHome().devices.value.values(), (each) => each.value);
  return (
    <ul class="glance" aria-label="At a glance">
      {FACTS.map((fact) => {
        const concerned = devices.filter(fact.concerns);
        const text = (concerned.length > 0 || fact === chosen) && fact.say(concerned);
        return (
          text && (
            <li class={fact.tone}>
              <button aria-pressed={fact === chosen} onClick={() => onChoose(fact === chosen ? undefined : fact)}>
                <Icon path={fact.icon} />
                {text}
              </button>
            </li>
          )
        );
      })}
    </ul>
  );
}
