import { useLocation } from "preact-iso";
import { get } from "../../api/client";
import { PageHeader } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { UnitList } from "../support/UnitList";
import { BatchCard } from "./BatchCard";
import { type Batch, prefixOf, useBatches } from "./model";

export default function BatchPage({ batchId }: { batchId: string }) {
  const { route } = useLocation();
  const loading = useBatches(async () => [await get<Batch>(`/batches/${encodeURIComponent(batchId)}`)], [batchId]);
  const batch = loading.data?.[0];
  return (
    <>
      <PageHeader title={batch ? `Batch ${prefixOf(batch)}` : "Batch"} back={{ href: "/fleet/batches", label: "Batches" }} />
      <Loaded from={loading}>
        {() => (
          <>
            <ul>
              <BatchCard batch={batch!} onChange={loading.reload} onDeleted={() => route("/fleet/batches", true)} />
            </ul>
            <UnitList key={`${batch!.id} ${batch!.status}`} batchId={batch!.id} />
          </>
        )}
      </Loaded>
    </>
  );
}
