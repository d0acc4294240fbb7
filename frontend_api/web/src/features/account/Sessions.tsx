import { mdiLogout } from "@mdi/js";
import { getAll, resumptions, writeCount } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime, IconButton } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { PHONES_FALL_SILENT } from "./signingOut";
import { LastUse, revoke } from "./Tokens";

type Session = Schemas["ActiveSession"];

const nameOf = (session: Session) => session.browser ?? "An unknown browser";
const lastSeen = (session: Session) => Date.parse(session.last_used_at ?? session.created_at);
const byLastUse = (a: Session, b: Session) => Number(b.current) - Number(a.current) || lastSeen(b) - lastSeen(a);

const end = (session: Session) =>
  confirm(`End the session of ${nameOf(session)}?`, "It is signed out at once, and gets no more notifications.", "End session", () => revoke(`/sessions/${session.id}`));

const endOthers = () =>
  confirm("End all other sessions?", `You stay signed in here, and API tokens go on working. ${PHONES_FALL_SILENT} If someone else knows your password, change it too.`, "End sessions", () => revoke("/sessions"));

export function Sessions() {
  const sessions = useLoad(() => getAll<Session>("/sessions"), [writeCount.value, resumptions.value]);
  const hasOthers = sessions.data?.some((each) => !each.current);
  return (
    <Card title="Sessions" action={hasOthers && <button onClick={endOthers}>End all others</button>}>
      <p class="muted">Where you are signed in.</p>
      <Loaded from={sessions}>
        {(items) => (
          <ul class="rows">
            {[...items].sort(byLastUse).map((session) => (
              <li key={session.id}>
                <span>
                  {nameOf(session)}
                  <small>
                    signed in <DateTime at={session.created_at} /> · {session.current ? "this session" : <LastUse at={session.last_used_at} />}
                  </small>
                </span>
                {!session.current && <IconButton icon={mdiLogout} label={`End the session of ${nameOf(session)}`} onClick={() => end(session)} />}
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
