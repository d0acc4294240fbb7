import { mdiCancel, mdiDeleteOutline, mdiDownload, mdiPrinterOutline, mdiQrcode, mdiTruckOutline } from "@mdi/js";
import { API, call } from "../../api/client";
import { DateTime, Icon } from "../../ui/basics";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Menu } from "../../ui/Menu";
import { counted } from "../homes/concerns";
import "./fleet.css";
import { type Batch, prefixOf } from "./model";

const BADGES: Record<Batch["status"], [label: string, tone: string]> = {
  making: ["Being made", "warn"],
  ready: ["Ready", "good"],
  failed: ["Failed", "bad"],
  revoked: ["Revoked", ""],
};

const labelsOf = (batch: Batch) => `${API}/batches/${batch.id}/labels`;

function reprintLabel(batch: Batch) {
  const prefix = prefixOf(batch);
  const field = <Field name="serial" label="Serial number" initial={`${prefix}-`} hint={`From ${batch.first_serial} to ${batch.last_serial}. The label has the same code as before.`} />;
  openFormDialog("Print one label", "Open label", field, async (text) => {
    const number = Number(new RegExp(`^(?:${prefix})?[-\\s]*(\\d+)$`, "i").exec(text("serial").trim())?.[1]);
    // Checked here, because the new tab would show a refusal as bare JSON.
    if (!(number >= 1 && number <= batch.count)) throw new Error("This batch has no unit with that serial number.");
    open(`${labelsOf(batch)}?serial=${prefix}-${String(number).padStart(5, "0")}`);
  });
}

interface BatchCardProps {
  batch: Batch;
  /** Whether its title leads to the batch's page. */
  isLinked?: boolean;
  onChange: () => void;
  onDeleted: () => void;
}

export function BatchCard({ batch, isLinked, onChange, onDeleted }: BatchCardProps) {
  const { status, count, claimed } = batch;
  const [label, tone] = BADGES[status];
  const prefix = prefixOf(batch);
  const revoke = () =>
    confirm(
      `Revoke batch ${prefix}?`,
      "Its unclaimed units can then neither connect nor be claimed, even those that are already sold. A unit that is in a home works on until its owner releases it. This cannot be undone.",
      "Revoke",
      () => call("POST", `/batches/${batch.id}/revoke`).then(onChange),
    );
  const remove = () =>
    confirm(`Delete batch ${prefix}?`, "Its serial numbers can then no longer be looked up. This cannot be undone.", "Delete", () => call("DELETE", `/batches/${batch.id}`).then(onDeleted));
  const items = [
    status === "ready" && { label: "Print one label", icon: mdiQrcode, onSelect: () => reprintLabel(batch) },
    status !== "revoked" && { label: "Revoke", icon: mdiCancel, onSelect: revoke, danger: true },
    status === "revoked" && claimed === 0 && { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
  ];
  return (
    <li class="card batch">
      <header>
        <h2>{isLinked ? <a href={`/fleet/batches/${batch.id}`}>{batch.type_name}</a> : batch.type_name}</h2>
        <div class="actions">
          <span class={`badge ${tone}`}>{label}</span>
          {items.some(Boolean) && <Menu label={`More for batch ${prefix}`} items={items} />}
        </div>
      </header>
      <div>
        <p>
          {counted(count, "unit")}, {claimed.toLocaleString()} claimed
        </p>
        <p class="muted">
          <code>{batch.first_serial}</code>
          {count > 1 && [" to ", <code>{batch.last_serial}</code>]}
        </p>
        <small class="muted">
          <DateTime at={batch.created_at} />
        </small>
      </div>
      {status === "making" && <progress value={batch.made} max={count} aria-label={`Progress of batch ${prefix}`} />}
      {status === "ready" && <Files batch={batch} />}
      {status === "ready" && <Testing batch={batch} onEnded={onChange} />}
      {status === "failed" && <p class="error">It could not be finished, so it has no tokens or labels. Revoke it, and make another.</p>}
      {batch.revoked_at && (
        <p class="muted">
          Revoked <DateTime at={batch.revoked_at} />. {claimed > 0 && "Claimed units work on until their owners release them."}
        </p>
      )}
    </li>
  );
}

function Testing({ batch, onEnded }: { batch: Batch; onEnded: () => void }) {
  const end = () =>
    confirm(
      `End testing of batch ${prefixOf(batch)}?`,
      "Its units leave the test line, with their history there, and you can no longer see their values or control them. They still connect, take updates and can be claimed. This cannot be undone.",
      "End testing",
      () => call("POST", `/batches/${batch.id}/end-testing`).then(onEnded),
    );
  if (batch.testing_ended_at) {
    return (
      <small class="muted">
        Testing ended <DateTime at={batch.testing_ended_at} />.
      </small>
    );
  }
  return (
    <>
      <div class="actions">
        <button onClick={end}>
          <Icon path={mdiTruckOutline} /> End testing
        </button>
      </div>
      <small class="muted">Do this before you ship. Until then, a unit that its buyer switches on before claiming it is on your test line.</small>
    </>
  );
}

function Files({ batch }: { batch: Batch }) {
  return (
    <>
      <div class="actions">
        {batch.file_expires_at && (
          <a class="button" href={`${API}/jobs/${batch.id}/result`} download>
            <Icon path={mdiDownload} /> Tokens (CSV)
          </a>
        )}
        <a class="button" href={labelsOf(batch)} target="_blank">
          <Icon path={mdiPrinterOutline} /> Labels
        </a>
      </div>
      <small class="muted">
        {batch.file_expires_at ? (
          <>
            Download the tokens by <DateTime at={batch.file_expires_at} />, and keep them secret. After that nobody can get them again.
          </>
        ) : (
          "The tokens can no longer be downloaded. They still work."
        )}
      </small>
    </>
  );
}
