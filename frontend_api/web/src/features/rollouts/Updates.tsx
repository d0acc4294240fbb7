import { useState } from "preact/hooks";
import { get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useLiveLoad } from "../../live/useLiveLoad";
import { Card, RelativeTime } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { SegmentedControl } from "../../ui/SegmentedControl";
import type { Rollout } from "./model";

type Update = Schemas["FirmwareUpdate"];

const PAGE_SIZE = 25;
const MAX_SHOWN = 1000;
const FILTERS = [["", "All"], ["failed", "Failed"], ["succeeded", "Updated"]] as const;
const STATUSES: Record<Update["status"], [label: string, tone: string]> = {
  offered: ["Offered", ""],
  // The list does not know whether it is still connected.
  downloading: ["Download started", "warn"],
  installing: ["Installing", "warn"],
  succeeded: ["Updated", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", ""],
};

export function Updates({ rollout }: { rollout: Rollout }) {
  const [status, setStatus] = useState<(typeof FILTERS)[number][0]>(rollout.status === "halted" && rollout.counts.failed ? "failed" : "");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const path = `/rollouts/${rollout.id}/updates?limit=${limit}${status && `&status=${status}`}`;
  const loading = useLiveLoad(() => get<Page<Update>>(path), [path], (message) => message.type === "rollout" && message.rollout.id === rollout.id);
  return (
    <Card title="Devices" action={<SegmentedControl label="Show" options={FILTERS} value={status} onChange={(choice) => (setStatus(choice), setLimit(PAGE_SIZE))} />}>
      <Loaded from={loading}>
        {({ items, next }) => (
          <>
            {!items.length && <p class="muted">{status ? "None." : "No device has been offered the image."}</p>}
            <ul class="rows">
              {items.map((update) => (
                <Row key={update.id} update={update} isHeld={["paused", "halted"].includes(rollout.status)} />
              ))}
            </ul>
            {next && (limit < MAX_SHOWN ? <button onClick={() => setLimit(Math.min(limit * 4, MAX_SHOWN))}>Show more</button> : <p class="muted">These are the latest {MAX_SHOWN.toLocaleString("en")}. The API lists them all.</p>)}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Row({ update, isHeld }: { update: Update; isHeld: boolean }) {
  const [label, tone] = isHeld && update.status === "offered" ? ["Waits for the resume", ""] : STATUSES[update.status];
  return (
    <li class="linked-row">
      <span>
        {update.serial ? <a href={`/fleet/units/${encodeURIComponent(update.serial)}`}>{update.serial}</a> : <>Device <code>{update.device_id}</code></>}
        <small>
          From {update.from_version} · <RelativeTime at={update.ended_at ?? update.offered_at} />
        </small>
        {update.message && <small class="error">{update.message}</small>}
      </span>
      <span class={`badge ${tone}`}>{label}</span>
    </li>
  );
}
