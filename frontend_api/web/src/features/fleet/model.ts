import { useEffect, useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { useLoad } from "../../ui/loading";

export type Batch = Schemas["Batch"];

const POLL_WHILE_MAKING_MS = 500;
// No live message tells of a new batch, or of a claim in someone else's home.
const POLL_MS = 3000;

/** What all of its serial numbers begin with. */
export const prefixOf = (batch: Batch) => batch.first_serial.split("-")[0]!;

export function useBatches(load: () => Promise<Batch[]>, deps: unknown[]) {
  const [isMaking, setMaking] = useState(false);
  const loading = useLoad(load, deps, isMaking ? POLL_WHILE_MAKING_MS : POLL_MS);
  useEffect(() => setMaking(!!loading.data?.some((each) => each.status === "making")), [loading.data]);
  return loading;
}
