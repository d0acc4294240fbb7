import { useHome } from "../../live/home";
import { RelativeTime } from "../../ui/basics";
import { Outcomes } from "../scenes/Outcomes";
import { reasonText } from "./describe";
import type { Run } from "./model";

const TONES: Record<Run["status"], string> = { waiting: "warn", done: "good", failed: "bad", skipped: "", missed: "bad", cancelled: "", loop: "bad" };

export function RunBadge({ status }: Pick<Run, "status">) {
  return <span class={`badge ${TONES[status]}`}>{status === "loop" ? "loop stopped" : status}</span>;
}

/** Why it stopped, and what became of each command. */
export function RunDetails({ run }: { run: Run }) {
  const reason = reasonText(useHome(), run);
  return (
    <>
      {reason && <p class={TONES[run.status] === "bad" ? "run-note error" : "run-note muted"}>{reason}</p>}
      {run.resumes_at && (
        <p class="run-note muted">
          Goes on <DueTime at={run.resumes_at} />.
        </p>
      )}
      <Outcomes outcomes={run.outcomes} />
    </>
  );
}

export function DueTime({ at }: { at: string }) {
  return Date.parse(at) - Date.now() < 90_000 ? <>in a moment</> : <RelativeTime at={at} />;
}
