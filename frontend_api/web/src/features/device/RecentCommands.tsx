import { useEffect } from "preact/hooks";
import { call, get, type Page } from "../../api/client";
import type { Command, Device } from "../../api/types";
import { labelOf, textOf } from "../../devices/describe";
import { useHome } from "../../live/home";
import { Ago, Card } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { complain } from "../../ui/toasts";

export const TONES: Record<Command["status"], string> = {
  queued: "warn", sent: "warn", confirmed: "good", refused: "bad", expired: "bad", unconfirmed: "bad", superseded: "", cancelled: "",
};

export function RecentCommands({ device }: { device: Device }) {
  const live = useHome();
  const recent = useLoad(() => get<Page<Command>>(`/devices/${device.id}/commands?limit=5`), []);
  useEffect(
    () =>
      live.listen((message) => {
        if (message.type === "snapshot" || (message.type === "command" && message.command.device_id === device.id)) recent.reload();
      }),
    [],
  );
  const asked = (command: Command) =>
    Object.entries(command.set)
      .map(([key, value]) => {
        const property = device.properties.find((each) => each.key === key);
        return property ? `${labelOf(property)}: ${textOf(property, value)}` : `${key}: ${value}`;
      })
      .join(", ");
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
                    {command.cause.name ?? command.cause.kind} · <Ago at={command.created_at} /> {command.reason && `· ${command.reason}`}
                  </small>
                </span>
                <span class="actions outcome">
                  {command.status === "queued" && live.allows("guest") && (
                    <button class="link" onClick={() => call("DELETE", `/commands/${command.id}`).catch(complain)}>
                      Withdraw
                    </button>
                  )}
                  <span class={`badge ${TONES[command.status]}`}>{command.status}</span>
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
