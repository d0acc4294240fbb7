import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { useTyped } from "../homes/searching";
import "./support.css";

type Unit = Schemas["Unit"];

const PAGE_SIZE = "20";
const REFRESH_MS = 15_000;
const VIEWS: Record<string, Record<string, string>> = {
  "All units": {},
  Claimed: { claimed: "true" },
  "Claimed and offline": { claimed: "true", online: "false" },
  Unclaimed: { claimed: "false" },
  Online: { online: "true" },
};

export const standingOf = (unit: Unit) => (unit.claimed ? "Claimed" : unit.revoked ? "Revoked" : "Unclaimed");
const pathOf = (serial: string) => `/fleet/units/${encodeURIComponent(serial)}`;

/** It may be narrowed to a batch, or with `only` to a type and a version. */
export function UnitList({ only, batchId }: { only?: { type: string; version: string }; batchId?: string }) {
  const inBatch = batchId ? { batch_id: batchId } : undefined;
  const { route } = useLocation();
  const [typed, setTyped] = useState("");
  const [view, setView] = useState("All units");
  // Of each page that was turned, so that "Previous" can go back.
  const [cursors, setCursors] = useState<string[]>([]);
  const search = useTyped(typed);
  const cursor = cursors.at(-1);
  const query = String(new URLSearchParams({ ...inBatch, ...only, ...VIEWS[view], ...(search && { search }), ...(cursor && { cursor }), limit: PAGE_SIZE }));
  const page = useLoad(() => get<Page<Unit>>(`/units?${query}`), [query], REFRESH_MS);
  // A barcode scanner types the number and presses Enter.
  function lookUp(event: Event) {
    event.preventDefault();
    if (!typed.trim()) return;
    // Asked afresh: a scanner is faster than the list.
    get<Page<Unit>>(`/units?${new URLSearchParams({ ...inBatch, search: typed, limit: "2" })}`).then(({ items }) => items.length === 1 && route(pathOf(items[0]!.serial)), toastError);
  }
  return (
    <Card title="Units">
      <form class="actions unit-filters" role="search" onSubmit={lookUp}>
        <input type="search" aria-label="Serial number" placeholder="Serial number" maxLength={100} autocomplete="off" value={typed} onInput={(event) => (setTyped(event.currentTarget.value), setCursors([]))} />
        <select aria-label="Show" value={view} onChange={(event) => (setView(event.currentTarget.value), setCursors([]))}>
          {Object.keys(VIEWS).map((name) => (
            <option>{name}</option>
          ))}
        </select>
      </form>
      {only && (
        <p class="muted">
          Only <code>{only.type}</code> {only.version ? `on ${only.version}` : "with no version reported"}. <a href="/fleet">Show every version</a>
        </p>
      )}
      <Loaded from={page}>
        {({ items, next }) => (
          <>
            {items.length === 0 && <p class="muted">No unit matches.</p>}
            <ul class="rows unit-list">
              {items.map((unit) => (
                <li key={unit.serial} class="linked-row">
                  <span>
                    <a href={pathOf(unit.serial)}>{unit.serial}</a>
                    <small>{[unit.type_name, unit.firmware_version, standingOf(unit)].filter(Boolean).join(" · ")}</small>
                  </span>
                  <span class={unit.online ? "badge good" : "badge"}>{unit.online ? "Online" : "Offline"}</span>
                </li>
              ))}
            </ul>
            {(cursor || next) && (
              <div class="actions">
                {cursor && <button onClick={() => setCursors(cursors.slice(0, -1))}>Previous</button>}
                {next && next !== cursor && <button onClick={() => setCursors([...cursors, next])}>Next</button>}
              </div>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
