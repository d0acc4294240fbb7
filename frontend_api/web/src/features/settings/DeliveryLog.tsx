import { get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { DateTime, RelativeTime } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";

type Delivery = Schemas["Delivery"];

const STATUS: Record<Delivery["status"], [label: string, tone: string]> = {
  pending: ["Waiting", "warn"],
  delivered: ["Delivered", "good"],
  failed: ["Failed", "bad"],
  cancelled: ["Cancelled", ""],
};

export function DeliveryLog({ path }: { path: string }) {
  const log = useLoad(() => get<Page<Delivery>>(`${path}/deliveries?limit=30`), [path], 1000);
  return (
    <Loaded from={log}>
      {({ items }) =>
        items.length ? (
          <ul class="rows deliveries" aria-live="polite">
            {items.map((delivery) => (
              <DeliveryRow key={delivery.id} delivery={delivery} />
            ))}
          </ul>
        ) : (
          <p class="muted">Nothing has been sent in the last 30 days. Send a test to see whether it works.</p>
        )
      }
    </Loaded>
  );
}

function DeliveryRow({ delivery }: { delivery: Delivery }) {
  const [label, tone] = STATUS[delivery.status];
  return (
    <li>
      <div>
        {delivery.test && "Test, "}
        <RelativeTime at={delivery.created_at} />
        {delivery.reason && <small class="error">{delivery.reason}</small>}
        {delivery.reason && delivery.next_attempt_at && (
          <small>
            Next attempt: <DateTime at={delivery.next_attempt_at} />
          </small>
        )}
        <details>
          <summary>Details</summary>
          <small>Id: {delivery.id}</small>
          <code>{delivery.body}</code>
          {delivery.attempts.map((attempt) => (
            <small>
              <DateTime at={attempt.ts} />: {attempt.error ?? `Accepted with ${attempt.http_status}.`} ({attempt.duration_ms} ms)
            </small>
          ))}
        </details>
      </div>
      <span class={`badge ${tone}`}>{label}</span>
    </li>
  );
}
