import { useEffect } from "preact/hooks";
import { call, get, type Page, user } from "../../api/client";
import type { Command, Device } from "../../api/types";
import { formatValue, labelOf } from "../../devices/describe";
import { useHome } from "../../live/home";
import { Card, RelativeTime } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { causeName } from "../timeline/causes";

export const COMMAND_TONES: Record<Command["status"], string> = {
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
  // The residents cannot withdraw what the owner's rules ask for, and a command does not say whose rule gave it.
  function mayWithdraw({ cause }: Command) {
    const { device_ids: limit, household } = live.home.value!.view;
    return live.mayControl && (limit ? cause.id === user.value?.id : !(household && cause.kind === "automation"));
  }
  const settingsText = (command: Command) =>
    Object.entries(command.set)
      .map(([key, value]) => {
        const property = device.properties.find((each) => each.key === key);
        return property ? `${labelOf(property)}: ${formatValue(property, value)}` : `${key}: ${value}`;
      })
      .join(", ");
  return (
    <Card title="Recent commands">
      <Loaded from={recent}>
        {({ items }) => (
          <ul class="rows">
            {items.length === 0 && <li class="muted">None yet.{live.mayControl && " Use a control, and its outcome shows here."}</li>}
            {items.map((command) => (
              <li key={command.id}>
                <span>
                  {settingsText(command)}
                  <small>
                    {causeName(command.cause) ?? (command.cause.kind === "user" ? "someone else" : command.cause.kind)} · <RelativeTime at={command.created_at} /> {command.reason && `· ${command.reason}`}
                  </small>
                </span>
                <span class="actions outcome">
                  {command.status === "queued" && mayWithdraw(command) && (
                    <button class="link" onClick={() => call("DELETE", `/commands/${command.id}`).catch(toastError)}>
                      Withdraw
                    </button>
                  )}
                  <span class={`badge ${COMMAND_TONES[command.status]}`}>{command.status}</span>
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
