// The log itself, as a home's members see it and, with less in it, a unit's maker.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/types";
import { DateTime, RelativeTime } from "../../ui/basics";
import { DAY, HOUR, MINUTE } from "../../ui/localTime";
import { counted } from "../homes/concerns";
import "./support.css";

type Connection = Schemas["Connection"] & Partial<Schemas["DeviceConnection"]>;
type Refusal = Schemas["Refusal"] & Partial<Schemas["DeviceRefusal"]>;
type Clock = Schemas["DeviceClock"];

const REASONS: Record<NonNullable<Connection["reason"]>, [label: string, tone: string]> = {
  closed: ["Closed", ""],
  lost: ["Lost", "warn"],
  timed_out: ["Timed out", "warn"],
  not_reading: ["Stalled", "warn"],
  replaced: ["Taken over", "warn"],
  revoked: ["Cut off", ""],
  other_hardware: ["Refused", "bad"],
  protocol_error: ["Error", "bad"],
  server: ["Server", ""],
  unknown: ["Ended", ""],
};
const ORDINARY_CLOSE_CODES = [1000, 1001, 1005];
const UNITS = [[DAY, "day"], [HOUR, "hour"], [MINUTE, "minute"]] as const;

/** In the largest unit of which there are two. */
function roughly(seconds: number): string {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return seconds < 1 ? "less than a second" : counted(Math.round(seconds / size), unit);
}

function clockText({ status, offset_s }: Clock): string {
  const amount = roughly(Math.abs(offset_s));
  return {
    right: "Its clock is right.",
    ahead: `Its clock is about ${amount} ahead.`,
    behind: `Its clock is about ${amount} behind.`,
    behind_or_delayed: `Its clock is about ${amount} behind, or its last report was that late.`,
    unset: "Its clock has not been set, so its readings get the time at which they arrive.",
  }[status];
}

interface LogProps {
  log: { connections: Connection[]; refusals: Refusal[]; clock: Clock | null };
  /** What to say if there are no connections. */
  empty: ComponentChildren;
  /** How many rows each list starts with. */
  shown: number;
}

export function ConnectionLog({ log: { connections, refusals, clock }, empty, shown }: LogProps) {
  return (
    <div class="connection-log">
      {connections.length === 0 && <p class="muted">{empty}</p>}
      <ShortList label="Connections" shown={shown} rows={connections.map((each) => <ConnectionRow {...each} />)} />
      {refusals.length > 0 && <h3>What the server refused</h3>}
      <ShortList label="Refusals" shown={shown} rows={refusals.map((each) => <RefusalRow {...each} />)} />
      {clock && <p class="muted">{clockText(clock)}</p>}
    </div>
  );
}

function ShortList({ label, rows, shown }: { label: string; rows: ComponentChildren[]; shown: number }) {
  const [showsAll, setShowsAll] = useState(false);
  if (rows.length === 0) return null;
  return (
    <>
      <ul class="rows" aria-label={label}>
        {showsAll ? rows : rows.slice(0, shown)}
      </ul>
      {rows.length > shown && (
        <button class="link" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${rows.length}`} {label.toLowerCase()}
        </button>
      )}
    </>
  );
}

function ConnectionRow({ connected_at: start, disconnected_at: end, reason, explanation, close_code: code, address, client_id, detail }: Connection) {
  const [label, tone] = reason ? REASONS[reason] : ["Connected", "good"];
  const lasted = start && end && reason !== "other_hardware" && `for ${roughly((Date.parse(end) - Date.parse(start)) / 1000)}`;
  const facts = [lasted, address && `from ${address}`, client_id && `as ${client_id}`].filter(Boolean).join(" ");
  const isOddCode = reason === "closed" && code !== null && !ORDINARY_CLOSE_CODES.includes(code);
  return (
    <li>
      <span>
        {start ? <DateTime at={start} /> : "Before your access began"}
        {facts && <span class="muted"> · {facts}</span>}
        {explanation && <small>{[explanation, detail, isOddCode && `It gave the code ${code}.`].filter(Boolean).join(" ")}</small>}
      </span>
      <span class={`badge ${tone}`}>{label}</span>
    </li>
  );
}

function RefusalRow({ field, message, value, count, last_at }: Refusal) {
  return (
    <li>
      <span>
        {field && <code>{field.replace(/^state\./, "")}</code>} {message}
        <small>
          {value != null && (
            <>
              It sent <code>{JSON.stringify(value)}</code> ·{" "}
            </>
          )}
          {count > 1 && `${counted(count, "time")}, last `}
          <RelativeTime at={last_at} />
        </small>
      </span>
    </li>
  );
}
