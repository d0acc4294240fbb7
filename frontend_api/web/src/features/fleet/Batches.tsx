import { mdiPackageVariantClosed, mdiPlus } from "@mdi/js";
import { useState } from "preact/hooks";
import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { EmptyState, Icon, PageHeader } from "../../ui/basics";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { BatchCard } from "./BatchCard";
import { type Batch, useBatches } from "./model";

const SHOWN_AT_FIRST = 12;
// These speak protocols of their own, in which a unit's token has no place, or are no hardware.
const NOT_FOR_UNITS = ["shelly", "mqtt", "flag", "counter", "mode"];

async function newBatch(onStarted: () => void) {
  const types = await getAll<Schemas["DeviceType"]>("/device-types");
  const options = types
    .filter((each) => each.custom || !NOT_FOR_UNITS.includes(each.key))
    .toSorted((a, b) => +b.custom - +a.custom)
    .map((each) => [each.key, each.custom ? each.name : `${each.name} (built in)`] as const);
  const fields = (
    <>
      <p>
        Each unit gets a serial number, a token for its firmware and a claim code for its label. For a product with values of its own, <a href="/new-device-type">make a type</a> first.
      </p>
      <Field name="type" label="Type" options={options} />
      <Field name="count" label="Number of units" type="number" hint="Up to 10,000" />
    </>
  );
  openFormDialog("New batch", "Make batch", fields, (text) => call("POST", "/batches", { type: text("type"), count: Number(text("count")) }).then(onStarted));
}

export default function Batches() {
  const [showsAll, setShowsAll] = useState(false);
  const loading = useBatches(() => getAll<Batch>("/batches"), []);
  return (
    <>
      <PageHeader title="Batches" subtitle="Units that a buyer adds to a home by scanning a label.">
        <button class="primary" onClick={() => newBatch(loading.reload).catch(toastError)}>
          <Icon path={mdiPlus} /> New batch
        </button>
      </PageHeader>
      <Loaded from={loading}>
        {(batches) =>
          batches.length === 0 ? (
            <EmptyState icon={mdiPackageVariantClosed} title="No batches yet">
              <p>A batch gives you a file with a token to put into each unit, and a sheet of QR labels to put into the boxes.</p>
            </EmptyState>
          ) : (
            <>
              <ul class="batches" aria-label="Batches">
                {(showsAll ? batches : batches.slice(0, SHOWN_AT_FIRST)).map((each) => (
                  <BatchCard key={each.id} batch={each} isLinked onChange={loading.reload} onDeleted={loading.reload} />
                ))}
              </ul>
              {!showsAll && batches.length > SHOWN_AT_FIRST && <button onClick={() => setShowsAll(true)}>{`Show all ${batches.length} batches`}</button>}
            </>
          )
        }
      </Loaded>
    </>
  );
}
