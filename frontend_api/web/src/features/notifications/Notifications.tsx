import { mdiBellOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import { useHome } from "../../live/home";
import { EmptyState, PageHeader, RelativeTime } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { markRead, useInbox } from "./inbox";
import "./notifications.css";

const PAGE_SIZE = 50;
const MAX_SHOWN = 1000;

export default function Notifications() {
  const live = useHome();
  const [limit, setLimit] = useState(PAGE_SIZE);
  const inbox = useInbox(limit);
  const newest = inbox.data?.items[0];
  return (
    <>
      <PageHeader title="Notifications" subtitle="What this home's alerts and automations had to say in the last 90 days.">
        <a class="button" href="/account#this-phone">
          Notify this phone
        </a>
        {live.hasRole("resident") && (
          <a class="button" href={`${live.path}/settings`}>
            Send to ntfy
          </a>
        )}
        {newest && !newest.read && (
          <button class="primary" onClick={() => markRead(newest).catch(toastError)}>
            Mark all as read
          </button>
        )}
      </PageHeader>
      <Loaded from={inbox}>
        {({ items, next }) =>
          items.length ? (
            <section class="card inbox">
              <ul class="rows">
                {items.map((item) => (
                  <li key={item.id}>
                    <div>
                      <strong>{item.title}</strong> {item.priority === "urgent" ? <span class="badge bad">Urgent</span> : item.priority === "high" && <span class="badge">Important</span>}
                      {item.message && <p>{item.message}</p>}
                      <small>
                        <RelativeTime at={item.created_at} />
                      </small>
                    </div>
                    {!item.read && <span class="badge warn">New</span>}
                  </li>
                ))}
              </ul>
              {next && limit < MAX_SHOWN && <button onClick={() => setLimit(limit + PAGE_SIZE)}>Show older ones</button>}
            </section>
          ) : (
            <EmptyState icon={mdiBellOutline} title="Nothing to tell yet">
              <p>An automation can send a notification, for instance when a door is left open or a sensor goes offline.</p>
              <a class="button" href={`${live.path}/automations`}>
                Go to automations
              </a>
            </EmptyState>
          )
        }
      </Loaded>
    </>
  );
}
