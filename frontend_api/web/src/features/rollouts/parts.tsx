import { countsOf, type Rollout, underWay } from "./model";
import "./rollouts.css";

const STATUSES: Record<Rollout["status"], [label: string, tone: string]> = {
  running: ["Running", "good"],
  paused: ["Paused", "warn"],
  halted: ["Halted", "bad"],
  finished: ["Finished", ""],
  cancelled: ["Cancelled", ""],
};

export function StatusBadge({ rollout }: { rollout: Rollout }) {
  const [label, tone] = STATUSES[rollout.status];
  return <span class={`badge ${tone}`}>{label}</span>;
}

export function progressText(rollout: Rollout) {
  const { succeeded, total, failed } = countsOf(rollout);
  return `${succeeded.toLocaleString("en")} of ${total.toLocaleString("en")} updated${failed ? `, ${failed.toLocaleString("en")} failed` : ""}`;
}

export function ProgressBar({ rollout }: { rollout: Rollout }) {
  const counts = countsOf(rollout);
  const parts = { succeeded: counts.succeeded, failed: counts.failed, "under-way": underWay(counts) };
  return (
    <div class="rollout-bar" role="progressbar" aria-label="Progress" aria-valuemin={0} aria-valuemax={counts.total} aria-valuenow={counts.succeeded + counts.failed} aria-valuetext={progressText(rollout)}>
      {Object.entries(parts).map(([kind, count]) => count > 0 && <span key={kind} class={kind} style={{ width: `${(100 * count) / counts.total}%` }} />)}
    </div>
  );
}
