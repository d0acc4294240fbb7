import { mdiDeleteOutline, mdiEmailCheckOutline } from "@mdi/js";
import { call, get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime, EmptyState, IconButton } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { toast, toastError } from "../../ui/toasts";

type DeadLetter = Schemas["DeadLetter"];

export function DeadLetters() {
  const letters = useLoad(() => get<Page<DeadLetter>>("/admin/dead-letters"), [], 5000);
  const replay = (letter: DeadLetter) =>
    call("POST", `/admin/dead-letters/${letter.id}/replay`).then(() => (toast("Replayed, and this time it worked."), letters.reload()), toastError);
  const discard = (letter: DeadLetter) =>
    confirm(`Discard ${letter.operation}?`, "It cannot be replayed afterwards.", "Discard", () =>
      call("DELETE", `/admin/dead-letters/${letter.id}`).then(letters.reload),
    );
  return (
    <Loaded from={letters}>
      {({ items, next }) =>
        items.length === 0 ? (
          <EmptyState icon={mdiEmailCheckOutline} title="No dead letters">
            <p>A message that keeps crashing its handler is set aside here, so that it holds up no other. There is nothing to do.</p>
          </EmptyState>
        ) : (
          <Card title="Dead letters">
            <p class="muted">
              These kept crashing their handler. A report or a job can be replayed once the fault is fixed; a call's sender was told that it failed.
              {next && ` The newest ${items.length} are shown.`}
            </p>
            <ul class="rows">
              {items.map((letter) => (
                <li key={letter.id}>
                  <span>
                    {letter.operation}
                    <small class="error">{letter.error}</small>
                    <small>
                      <DateTime at={letter.created_at} /> · {letter.tries} tries {letter.request_id && `· request ${letter.request_id}`}
                    </small>
                  </span>
                  <span class="actions row-actions">
                    {letter.replayable && <button onClick={() => replay(letter)}>Replay</button>}
                    <IconButton icon={mdiDeleteOutline} label={`Discard ${letter.operation}`} onClick={() => discard(letter)} />
                  </span>
                </li>
              ))}
            </ul>
          </Card>
        )
      }
    </Loaded>
  );
}
