import { mdiPause, mdiPlay } from "@mdi/js";
import { call, get } from "../../api/client";
import { useLiveLoad } from "../../live/useLiveLoad";
import { Card, DateTime, Icon, Notice, PageHeader, RelativeTime } from "../../ui/basics";
import { closeDialog, confirm, openDialog } from "../../ui/dialogs";
import { Form } from "../../ui/Form";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { formatDuration } from "../automations/describe";
import { countsOf, devices, isOpen, LIST, type Rollout, underWay, useTypeNames } from "./model";
import { ProgressBar, StatusBadge } from "./parts";
import { Updates } from "./Updates";

export default function RolloutPage({ rolloutId }: { rolloutId: string }) {
  const path = `/rollouts/${encodeURIComponent(rolloutId)}`;
  const loading = useLiveLoad(() => get<Rollout>(path), [path], (message) => message.type === "rollout" && message.rollout.id === rolloutId);
  const nameOf = useTypeNames();
  const { data } = loading;
  const subtitle = data && (
    <>
      <StatusBadge rollout={data} /> Started <RelativeTime at={data.created_at} />
    </>
  );
  return (
    <>
      <PageHeader title={data ? `${nameOf(data.type)} ${data.version}` : "Roll-out"} subtitle={subtitle} back={LIST}>
        {data && <Actions rollout={data} act={(action) => call("POST", `${path}/${action}`).finally(loading.reload)} />}
      </PageHeader>
      <Loaded from={loading}>
        {(rollout) => (
          <>
            {rollout.reason && isOpen(rollout) && <Notice>{rollout.reason}</Notice>}
            <Progress rollout={rollout} />
            <Updates key={rollout.id} rollout={rollout} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Actions({ rollout, act }: { rollout: Rollout; act: (action: "pause" | "resume" | "cancel") => Promise<unknown> }) {
  const { status } = rollout;
  const resume = () =>
    status === "halted"
      ? confirm("Resume a halted roll-out?", "More devices will get the image that others failed on. The failures so far will not count towards the next halt.", "Resume", () => act("resume"))
      : act("resume").catch(toastError);
  // Not `confirm`, whose own "Cancel" would here mean the opposite.
  const end = (label: string, consequence: string) => (
    <button
      onClick={() =>
        openDialog(
          `${label}?`,
          <Form submit={label} cancel="Keep it" danger onSubmit={() => act("cancel").then(closeDialog)} onCancel={closeDialog}>
            <p>{consequence} This cannot be undone, but you can start another roll-out.</p>
          </Form>,
        )
      }
    >
      {label}
    </button>
  );
  return (
    <>
      {status === "running" && (
        <button key="pause" onClick={() => act("pause").catch(toastError)}>
          <Icon path={mdiPause} /> Pause
        </button>
      )}
      {(status === "paused" || status === "halted") && (
        <button key="resume" onClick={resume}>
          <Icon path={mdiPlay} /> Resume
        </button>
      )}
      {isOpen(rollout) && end("Cancel roll-out", "Devices that have the image keep it, and those that are installing it go on. No others get it.")}
      {rollout.takes_latecomers && end("Stop updating latecomers", "Devices that turn up on an older version will stay on it.")}
    </>
  );
}

function Progress({ rollout }: { rollout: Rollout }) {
  const counts = countsOf(rollout);
  const stats = { Updated: counts.succeeded, "Under way": underWay(counts), Failed: counts.failed, [isOpen(rollout) || rollout.takes_latecomers ? "Waiting" : "Not updated"]: counts.waiting + counts.cancelled };
  const stages = rollout.stages.length > 1 && (
    <ol class="rollout-stages" aria-label="Stages">
      {rollout.stages.map((percent, at) => {
        const isCurrent = at === rollout.stage && isOpen(rollout);
        return (
          <li class={isCurrent ? "badge good" : "badge"} aria-current={isCurrent ? "step" : undefined}>
            {(at < rollout.stage || rollout.status === "finished") && "✓ "}
            Stage {at + 1}: {percent}%
          </li>
        );
      })}
    </ol>
  );
  return (
    <Card title="Progress" action={stages}>
      <ProgressBar rollout={rollout} />
      <dl class="stats">
        {Object.entries(stats).map(([label, count]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{count.toLocaleString("en")}</dd>
          </div>
        ))}
      </dl>
      <p>
        <Situation rollout={rollout} /> {(isOpen(rollout) || rollout.takes_latecomers) && heldBack(rollout)}
        {counts.failed > 0 && !isOpen(rollout) && (rollout.takes_latecomers ? " A device that timed out before it began to install is tried again when it returns. For the other failures, start another roll-out." : " To try those that failed again, start another roll-out.")}
      </p>
      <p class="muted">
        Up to {devices(rollout.per_minute)} a minute · Halts past {rollout.max_failure_percent}% failures · Time limit {formatDuration(rollout.timeout_s)} · {rollout.soak_s ? formatDuration(rollout.soak_s) : "No wait"} between stages
      </p>
    </Card>
  );
}

function Situation({ rollout }: { rollout: Rollout }) {
  const { status, stage, stages, stage_size: size, next_stage_at: nextAt, ended_at: endedAt } = rollout;
  const name = `Stage ${stage + 1} of ${stages.length}`;
  if (!isOpen(rollout)) {
    return (
      <>
        {status === "finished" ? "Finished" : "Cancelled"} {endedAt && <RelativeTime at={endedAt} />}.{rollout.takes_latecomers && " Devices that turn up on a version that it replaced still get it."}
      </>
    );
  }
  if (status !== "running") return <>{name}. No device begins to install until you resume.</>;
  return nextAt ? <>{name} is complete. The next begins on <DateTime at={nextAt} />.</> : <>{name} reaches {devices(size)} in all{stage < stages.length - 1 && ", and the next waits until that many have a result"}.</>;
}

function heldBack(rollout: Rollout) {
  const { offline, in_stock: inStock, needs_approval: unapproved } = countsOf(rollout);
  const away = offline - inStock;
  return [
    inStock > 0 && `${devices(inStock)} ${inStock === 1 ? "is" : "are"} unclaimed and offline, like stock in a box.`,
    away > 0 && `${devices(away)} in use ${away === 1 ? "is" : "are"} offline or asleep.`,
    unapproved > 0 && `${devices(unapproved)} ${unapproved === 1 ? "needs its owner's" : "need their owners'"} approval.`,
    rollout.status === "running" && offline + unapproved > 0 && "The roll-out keeps running for them. To roll out another image, cancel it: updated devices keep this one.",
  ]
    .filter(Boolean)
    .join(" ");
}
