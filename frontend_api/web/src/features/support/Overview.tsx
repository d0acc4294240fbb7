import { mdiPackageVariantClosed } from "@mdi/js";
import { useLocation } from "preact-iso";
import { get } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, EmptyState, PageHeader } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { counted } from "../homes/concerns";
import "./support.css";
import { UnitList } from "./UnitList";

type Fleet = Schemas["Fleet"];

// What a claimed unit does is an event of its home, and not of the fleet.
const REFRESH_MS = 10_000;

export default function Overview() {
  const { type, version = "" } = useLocation().query;
  const fleet = useLoad(() => get<Fleet>("/fleet"), [], REFRESH_MS);
  return (
    <>
      <PageHeader title="Fleet" subtitle="The hardware that you make, wherever it is now." />
      <Loaded from={fleet}>
        {(counts) =>
          counts.units === 0 ? (
            <EmptyState icon={mdiPackageVariantClosed} title="No units yet">
              <p>A batch gives each unit a serial number, a token and a label with which its buyer claims it.</p>
              <a class="button primary" href="/fleet/batches">
                Go to batches
              </a>
            </EmptyState>
          ) : (
            <>
              <Counts fleet={counts} />
              <UnitList key={`${type} ${version}`} only={type ? { type, version } : undefined} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Counts({ fleet }: { fleet: Fleet }) {
  const totals = { Units: fleet.units, Claimed: fleet.claimed, Online: fleet.online, ...(fleet.revoked && { Revoked: fleet.revoked }) };
  const unlisted = fleet.units - fleet.versions.reduce((sum, each) => sum + each.units, 0);
  return (
    <Card title="By firmware version">
      <dl class="stats">
        {Object.entries(totals).map(([name, count]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{count.toLocaleString()}</dd>
          </div>
        ))}
      </dl>
      <table class="version-table">
        <thead>
          <tr>
            {["Version", "Units", "Claimed", "Online"].map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {fleet.versions.map(({ type, type_name, version, units, claimed, online }) => (
            <tr key={`${type} ${version}`}>
              <th scope="row">
                <a href={`/fleet?${new URLSearchParams({ type, version: version ?? "" })}`}>{version ?? "Not reported"}</a>
                <small>{type_name}</small>
              </th>
              {[units, claimed, online].map((count) => (
                <td>{count.toLocaleString()}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {unlisted > 0 && <p class="muted">Rarer versions, on {counted(unlisted, "unit")}, are not listed.</p>}
    </Card>
  );
}
