import { mdiBroom, mdiDeleteOutline } from "@mdi/js";
import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { Menu } from "../../ui/Menu";

type Queue = Schemas["Queue"];

const REFRESH_MS = 5000;

const pluralize = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export default function Queues() {
  const queues = useLoad(() => getAll<Queue>("/queues"), [], REFRESH_MS);
  return (
    <Card title="Message queues">
      <Loaded from={queues}>
        {(items) =>
          items.length === 0 ? (
            <p class="muted">
              No queues yet. Connect a program by STOMP, with your email and an API token. Its first message to <code>/queue/NAME</code> makes one.
            </p>
          ) : (
            <ul class="rows">
              {items.map((queue) => (
                <Row key={queue.id} queue={queue} onChange={queues.reload} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

function Row({ queue, onChange }: { queue: Queue; onChange: () => void }) {
  const remove = (path: string) => () => call("DELETE", `/queues/${queue.id}${path}`).then(onChange);
  const warning = `Whatever is in ${queue.destination} will never be delivered.`;
  const purge = () => confirm("Purge this queue?", `${warning} Its subscribers stay connected.`, "Purge", remove("/messages"));
  const drop = () => confirm("Delete this queue?", `${warning} Its subscribers are disconnected.`, "Delete", remove(""));
  return (
    <li>
      <span>
        {queue.destination}
        <small>
          {pluralize(queue.messages, "message")}
          {queue.unacknowledged > 0 && `, ${queue.unacknowledged.toLocaleString()} unacknowledged`} · {pluralize(queue.subscribers, "subscriber")}
          {queue.expires_at && (
            <>
              {" "}
              · expires <DateTime at={queue.expires_at} />
            </>
          )}
        </small>
      </span>
      <Menu
        label={`Actions for ${queue.destination}`}
        items={[
          queue.messages > 0 && { label: "Purge", icon: mdiBroom, onSelect: purge },
          { label: "Delete", icon: mdiDeleteOutline, onSelect: drop, danger: true },
        ]}
      />
    </li>
  );
}
