import { mdiBroom, mdiDeleteOutline } from "@mdi/js";
import { all, call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, When } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { Menu } from "../../ui/Menu";

type Queue = Schemas["Queue"];

const REFRESH_MS = 5000;

const counted = (count: number, noun: string) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export default function Queues() {
  const queues = useLoad(() => all<Queue>("/queues"), [], REFRESH_MS);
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
  const loss = `Whatever is in ${queue.destination} will never be delivered.`;
  const purge = () => confirm("Purge this queue?", `${loss} Its subscribers stay connected.`, "Purge", remove("/messages"));
  const drop = () => confirm("Delete this queue?", `${loss} Its subscribers are disconnected.`, "Delete", remove(""));
  return (
    <li>
      <span>
        {queue.destination}
        <small>
          {counted(queue.messages, "message")}
          {queue.unacknowledged > 0 && `, ${queue.unacknowledged.toLocaleString()} unacknowledged`} · {counted(queue.subscribers, "subscriber")}
          {queue.expires_at && (
            <>
              {" "}
              · expires <When at={queue.expires_at} />
            </>
          )}
        </small>
      </span>
      <Menu
        label={`Actions for ${queue.destination}`}
        items={[
          queue.messages > 0 && { label: "Purge", icon: mdiBroom, act: purge },
          { label: "Delete", icon: mdiDeleteOutline, act: drop, danger: true },
        ]}
      />
    </li>
  );
}
