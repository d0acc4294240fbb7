import { mdiDeleteOutline, mdiEmailCheckOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import { call, get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, DateTime, EmptyState, IconButton } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { toast, toastError } from "../../ui/toasts";
import { pluralize } from "./graph";

type DeadLetter = Schemas["DeadLetter"];
/** Letters that differ only in their time, newest first. */
type Group = [DeadLetter, ...DeadLetter[]];

const KINDS: Record<string, string> = { StoreReports: "Report", RetryJob: "Job" };

function grouped(letters: DeadLetter[]): Group[] {
  const groups = new Map<string, Group>();
  for (const letter of letters) {
    const key = JSON.stringify([letter.operation, letter.home_id, letter.device_id, letter.error]);
    groups.set(key, [...(groups.get(key) ?? []), letter] as Group);
  }
  return [...groups.values()];
}

function titleOf({ operation, device_name, home_name }: DeadLetter) {
  return [KINDS[operation] ?? operation, device_name && `of ${device_name}`, home_name && `in ${home_name}`].filter(Boolean).join(" ");
}

async function replay(letters: DeadLetter[]) {
  const { replayed, failed } = await call<Schemas["ReplayOutcome"]>("POST", "/admin/dead-letters/replay", { ids: letters.map((each) => each.id) });
  const count = letters.length > 1 ? `${replayed.length} of ${letters.length} replayed.` : "";
  if (failed[0]) throw new Error(`${count} ${failed[0].reason}`.trim());
  const hasJob = letters.some((each) => each.operation === "RetryJob");
  toast(`${count || "Replayed."}${hasJob ? " A job goes on from the step that had failed, and returns here if a later one does." : ""}`);
}

export function DeadLetters() {
  const letters = useLoad(() => get<Page<DeadLetter>>("/admin/dead-letters"), [], 5000);
  const [busy, setBusy] = useState(false);
  function replayButton(label: string, chosen: DeadLetter[]) {
    async function run() {
      setBusy(true);
      await replay(chosen).catch(toastError);
      setBusy(false);
      letters.reload();
    }
    return (
      <button disabled={busy} onClick={run}>
        {label}
      </button>
    );
  }
  function discard(group: Group) {
    const what = group.length > 1 ? `All ${group.length} letters go, and cannot` : "It cannot";
    confirm(`Discard ${titleOf(group[0])}?`, `${what} be replayed afterwards.`, "Discard", async () => {
      try {
        for (const letter of group) await call("DELETE", `/admin/dead-letters/${letter.id}`);
      } finally {
        letters.reload();
      }
    });
  }
  return (
    <Loaded from={letters}>
      {({ items, next }) => {
        if (items.length === 0) {
          return (
            <EmptyState icon={mdiEmailCheckOutline} title="No dead letters">
              <p>A message that keeps crashing its handler is set aside here, so that it holds up no other. There is nothing to do.</p>
            </EmptyState>
          );
        }
        const replayable = items.filter((letter) => letter.replayable);
        return (
          <Card title="Dead letters" action={grouped(replayable).length > 1 && replayButton(`Replay all ${replayable.length}`, replayable)}>
            <p class="muted">
              These kept crashing their handler. A report or a job can be replayed once the fault is fixed; a call's sender was told that it failed.
              {next && ` The newest ${items.length} are shown.`}
            </p>
            <ul class="rows">
              {grouped(items).map((group) => (
                <li key={group[0].id}>
                  <Summary group={group} />
                  <span class="actions row-actions">
                    {group[0].replayable && replayButton(group.length > 1 ? `Replay ${group.length}` : "Replay", group)}
                    <IconButton icon={mdiDeleteOutline} label={`Discard ${titleOf(group[0])}`} onClick={() => discard(group)} />
                  </span>
                </li>
              ))}
            </ul>
          </Card>
        );
      }}
    </Loaded>
  );
}

function Summary({ group }: { group: Group }) {
  const [newest] = group;
  return (
    <span>
      {titleOf(newest)}
      <small class="error">{newest.error}</small>
      <small>
        {group.length > 1 && `${pluralize(group.length, "letter")}, the latest `}
        <DateTime at={newest.created_at} /> · {newest.tries} tries {newest.request_id && `· request ${newest.request_id}`}
      </small>
    </span>
  );
}
