import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { RelativeTime } from "../../ui/basics";
import { formatTime } from "../../ui/localTime";
import { Outcomes } from "../scenes/Outcomes";
import { reasonText } from "./describe";
import type { Run } from "./model";

type Step = Schemas["RunStep"];
type Badge = readonly [text: string, tone: string];

const RESULTS: Record<Run["result"], Badge> = {
  succeeded: ["done", "good"],
  failed: ["failed", "bad"],
  pending: ["waiting", "warn"],
  unconfirmed: ["not confirmed", "bad"],
  cancelled: ["cancelled", ""],
  superseded: ["superseded", ""],
  unknown: ["no record", ""],
  not_run: ["skipped", ""],
};
const NOT_RUN: Partial<Record<Run["status"], Badge>> = { missed: ["missed", "bad"], loop: ["loop stopped", "bad"] };
const STEP_NAMES: Record<string, string> = { notification: "Notification", webhook: "Webhook", scene: "Scene" };

const badgeOf = ({ result, status }: Pick<Run, "result"> & Partial<Pick<Run, "status">>) => (status && NOT_RUN[status]) ?? RESULTS[result];

export function ResultBadge({ of }: { of: Parameters<typeof badgeOf>[0] }) {
  const [text, tone] = badgeOf(of);
  return <span class={`badge ${tone}`}>{text}</span>;
}

/** No live message tells when a delivery ends. */
export const awaitsDelivery = ({ steps }: Run) => steps.some(({ type, result }) => result === "pending" && ["webhook", "notification"].includes(type));

/** Why it stopped, and what became of each step. */
export function RunDetails({ run }: { run: Run }) {
  const reason = reasonText(useHome(), run);
  return (
    <>
      {reason && <p class={badgeOf(run)[1] === "bad" ? "run-note error" : "run-note muted"}>{reason}</p>}
      <Outcomes outcomes={run.outcomes.filter((each) => each.step === null)} />
      {run.steps.map((step, index) => (
        <StepDetails key={step.position} run={run} step={step} followsDelay={run.steps[index - 1]?.type === "delay"} />
      ))}
      {run.resumes_at && (
        <p class="run-note muted">
          Goes on <DueTime at={run.resumes_at} />.
        </p>
      )}
    </>
  );
}

function StepDetails({ run, step, followsDelay }: { run: Run; step: Step; followsDelay: boolean }) {
  const zone = useHome().home.value!.timezone;
  if (step.type === "delay") return null;
  const outcomes = run.outcomes.filter((each) => each.step === step.position);
  return (
    <>
      {followsDelay && (
        <p class="run-note muted">
          After the delay, <time dateTime={step.ts}>{formatTime(Date.parse(step.ts) / 1000, zone, { dateStyle: "medium", timeStyle: "medium" })}</time>:
        </p>
      )}
      {outcomes.length ? (
        <Outcomes outcomes={outcomes} />
      ) : (
        <ul class="outcomes">
          <li>
            <span>
              {STEP_NAMES[step.type]}
              {step.result_reason && <small class="muted">{step.result_reason}</small>}
            </span>
            <ResultBadge of={step} />
          </li>
        </ul>
      )}
    </>
  );
}

export function DueTime({ at }: { at: string }) {
  return Date.parse(at) - Date.now() < 90_000 ? <>in a moment</> : <RelativeTime at={at} />;
}
