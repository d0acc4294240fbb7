import { mdiMagnify } from "@mdi/js";
import { API, get, hasCode } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, EmptyState, PageHeader } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { ConnectionLog } from "./ConnectionLog";
import { standingOf } from "./UnitList";

type Unit = Schemas["UnitDetails"];

const REFRESH_MS = 5000;

const findUnit = (serial: string) => get<Unit>(`/units/${encodeURIComponent(serial)}`).catch((error) => (hasCode(error, "not_found", "invalid_input") ? null : Promise.reject(error)));

export default function UnitPage({ serial }: { serial: string }) {
  return <Page key={serial} serial={serial} />;
}

function Page({ serial }: { serial: string }) {
  const live = useHome();
  const found = useLoad(() => findUnit(serial), [], REFRESH_MS);
  const unit = found.data;
  return (
    <>
      <PageHeader title={unit?.serial ?? serial} subtitle={unit?.type_name} back={{ href: "/fleet", label: "Fleet" }}>
        {unit && !unit.batch_revoked && (
          <a class="button" target="_blank" href={`${API}/batches/${unit.batch_id}/labels?serial=${unit.serial}`}>
            Print its label
          </a>
        )}
        {unit?.line_device_id && (
          <a class="button" href={`${live.path}/devices/${unit.line_device_id}`}>
            Test it
          </a>
        )}
      </PageHeader>
      <Loaded from={found}>
        {(unit) =>
          unit ? (
            <Details unit={unit} />
          ) : (
            <EmptyState icon={mdiMagnify} title="No such unit">
              <p>None of your units has this serial number.</p>
            </EmptyState>
          )
        }
      </Loaded>
    </>
  );
}

function Details({ unit }: { unit: Unit }) {
  const facts = { Status: standingOf(unit), Connection: unit.online ? "Online" : "Offline", Firmware: unit.firmware_version ?? "Not reported" };
  return (
    <>
      <Card title="Unit" action={<a class="button" href={`/fleet/batches/${unit.batch_id}`}>Its batch</a>}>
        <dl class="stats">
          {Object.entries(facts).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        {unit.claimed && unit.batch_revoked && <p class="muted">Its batch is revoked. It works until its owner releases it, and can then never be claimed again.</p>}
      </Card>
      <Card title="Connection log">
        <ConnectionLog log={unit} empty="No connections to show." shown={10} />
        <p class="muted">The log starts anew at each claim and release. Addresses, readings and all else of a buyer's home stay private.</p>
      </Card>
    </>
  );
}
