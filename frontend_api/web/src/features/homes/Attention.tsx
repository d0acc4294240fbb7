import { useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { Ago, Card } from "../../ui/basics";

export type DeviceInNeed = Schemas["DeviceInNeed"];
type Concern = DeviceInNeed["concerns"][number];

const AT_FIRST = 6;
const MORE_AT_ONCE = 100;
const CONCERNS: { key: Concern; counted: string; tone: string }[] = [
  { key: "alarm", counted: "alarming", tone: "bad" },
  { key: "offline", counted: "offline", tone: "" },
  { key: "battery_low", counted: "low on battery", tone: "warn" },
];

const having = (devices: DeviceInNeed[], concern: Concern) => devices.filter((each) => each.concerns.includes(concern));
const urgency = (device: DeviceInNeed) => CONCERNS.findIndex(({ key }) => key === device.concerns[0]);

export function tally(devices: DeviceInNeed[]): string {
  const counts = CONCERNS.map(({ key, counted }) => [having(devices, key).length, counted] as const);
  return counts.flatMap(([count, counted]) => (count ? `${count} ${counted}` : [])).join(" · ");
}

export function Attention({ devices }: { devices: DeviceInNeed[] }) {
  const [chosen, choose] = useState<Concern | null>(null);
  const [most, setMost] = useState(AT_FIRST);
  const present = CONCERNS.filter(({ key }) => having(devices, key).length);
  const only = present.find(({ key }) => key === chosen)?.key;
  const listed = (only ? having(devices, only) : [...devices]).sort((a, b) => urgency(a) - urgency(b));
  const filters = present.length > 1 && (
    <div class="concern-filters" role="group" aria-label="Show only">
      {present.map(({ key, counted }) => (
        <button aria-pressed={only === key} onClick={() => choose(only === key ? null : key)}>
          {having(devices, key).length} {counted}
        </button>
      ))}
    </div>
  );
  return (
    <Card title="Needs attention" action={filters}>
      <ul class="rows">
        {listed.slice(0, most).map((device) => (
          <li key={device.id}>
            <span>
              <a href={`/homes/${device.home_id}/devices/${device.id}`}>{device.name}</a>
              <small>
                {[device.home_name, device.room_name].filter(Boolean).join(" · ")}
                {device.concerns.includes("offline") && <> · {device.last_seen ? <>seen <Ago at={device.last_seen} /></> : "never connected"}</>}
              </small>
            </span>
            <span class="concerns">
              {CONCERNS.filter(({ key }) => device.concerns.includes(key)).map(({ key, tone }) => (
                <span class={`badge ${tone}`}>{wordsFor(device, key)}</span>
              ))}
            </span>
          </li>
        ))}
      </ul>
      {listed.length > most && (
        <button onClick={() => setMost(most + MORE_AT_ONCE)}>Show {Math.min(MORE_AT_ONCE, listed.length - most)} more</button>
      )}
    </Card>
  );
}

function wordsFor(device: DeviceInNeed, concern: Concern): string {
  if (concern === "alarm") return `Alarm: ${device.alarms.join(", ").replace(/_/g, " ")}`;
  if (concern === "offline") return "Offline";
  return device.battery === null ? "Battery low" : `Battery ${Math.round(device.battery)}%`;
}
