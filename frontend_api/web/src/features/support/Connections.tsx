import { get } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { ConnectionLog } from "./ConnectionLog";

// A takeover and a refusal are no events of the home.
const REFRESH_MS = 10_000;

export default function Connections({ device }: { device: Device }) {
  const { kind, view } = useHome().home.value!;
  return device.virtual || kind === "template" || view.health_only ? null : <Log device={device} />;
}

function Log({ device }: { device: Device }) {
  const log = useLoad(() => get<Schemas["ConnectionLog"]>(`/devices/${device.id}/connections`), [device.id, device.online], REFRESH_MS);
  const live = useHome();
  const hub = live.devices.value.get(device.hub_id ?? "")?.value;
  const empty = hub ? `Its connections are in the log of ${hub.name}.` : "No connections are on record.";
  // A hub's child has only refusals and a clock to show.
  if (hub && !log.data?.refusals.length && (log.data?.clock?.status ?? "right") === "right") return null;
  return (
    <Card title="Connection log">
      <Loaded from={log}>{(data) => <ConnectionLog log={data} empty={empty} shown={3} />}</Loaded>
    </Card>
  );
}
