import { mdiAlert, mdiBatteryAlertVariantOutline, mdiLanDisconnect, mdiMessageAlertOutline, mdiRobotOutline, mdiRocketLaunchOutline } from "@mdi/js";
import { useEffect, useRef, useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Home, Schemas } from "../../api/types";
import { Icon, RelativeTime } from "../../ui/basics";
import { useFragment } from "../../ui/fragment";
import { toastError } from "../../ui/toasts";
import "./alerts.css";

export type Alert = Schemas["Alert"];

const SHOWN_AT_FIRST = 3;
const PAGE_SIZE = 100;
const ICONS: Record<Alert["kind"], string> = {
  alarm: mdiAlert,
  offline: mdiLanDisconnect,
  rollout_halted: mdiRocketLaunchOutline,
  destination_failing: mdiMessageAlertOutline,
  automation_failing: mdiRobotOutline,
  battery_low: mdiBatteryAlertVariantOutline,
};

function pathOf({ home_id, kind, device_id, automation_id, destination_id, rollout_id }: Alert, home?: Home): string {
  if (rollout_id) return `/fleet/rollouts/${rollout_id}`;
  // Staff also get the alarms of the residents' own devices, whose pages they cannot open.
  if (kind === "alarm" && home?.view.health_only) return `/homes/${home_id}/alerts`;
  return `/homes/${home_id}${device_id ? `/devices/${device_id}` : automation_id ? `/automations/${automation_id}` : destination_id ? "/settings" : ""}`;
}

interface AlertRowsProps {
  alerts: Alert[];
  /** Theirs, for your role and the time zone. */
  homes: Home[];
  onChange: () => void;
  limit?: number;
}

export function AlertRows({ alerts, homes, onChange, limit = SHOWN_AT_FIRST }: AlertRowsProps) {
  const [more, setMore] = useState(0);
  const hidden = alerts.length - limit - more;
  return (
    <>
      <ul class="rows alerts">
        {alerts.slice(0, limit + more).map((alert) => (
          <AlertRow key={alert.id} alert={alert} home={homes.find((each) => each.id === alert.home_id)} onChange={onChange} />
        ))}
      </ul>
      {hidden > 0 && <button onClick={() => setMore(more + PAGE_SIZE)}>Show {Math.min(hidden, PAGE_SIZE)} more</button>}
    </>
  );
}

function AlertRow({ alert, home, onChange }: { alert: Alert; home?: Home; onChange: () => void }) {
  const { status, acknowledged_by, cleared_at } = alert;
  const zone = home?.timezone;
  const acknowledge = () => call("POST", `/alerts/${alert.id}/acknowledgement`).then(onChange, toastError);
  // A tap on its notification names it in the address.
  const isOpened = useFragment() === alert.id;
  const row = useRef<HTMLLIElement>(null);
  useEffect(() => void (isOpened && row.current!.scrollIntoView({ block: "center" })), [isOpened]);
  return (
    <li ref={row} class={`${status} ${alert.priority}`} aria-current={isOpened || undefined}>
      <Icon path={ICONS[alert.kind]} />
      <div>
        <a href={pathOf(alert, home)}>{alert.title}</a>
        <p>{alert.message}</p>
        <small>
          Raised <RelativeTime at={alert.raised_at} zone={zone} />
          {alert.count > 1 && ` · ${alert.count} times in all`}
          {acknowledged_by?.name && ` · Acknowledged by ${acknowledged_by.name}`}
          {cleared_at && <> · Cleared <RelativeTime at={cleared_at} zone={zone} /></>}
          {alert.reason && ` · ${alert.reason}`}
        </small>
      </div>
      {!alert.acknowledged_at && home && home.role !== "viewer" ? (
        <button aria-label={`Acknowledge: ${alert.message}`} onClick={acknowledge}>
          Acknowledge
        </button>
      ) : (
        <span class={status === "open" ? "badge bad" : status === "cleared" ? "badge" : "badge warn"}>{status}</span>
      )}
    </li>
  );
}
