import { mdiMagnify, mdiRobotIndustrialOutline } from "@mdi/js";
import { useState } from "preact/hooks";
import { get } from "../../api/client";
import type { Schemas } from "../../api/types";
import { LoopbackNotice } from "../../devices/addresses";
import { Tile } from "../../devices/Tile";
import { useHome } from "../../live/home";
import { Card, Copyable, EmptyState, PageHeader } from "../../ui/basics";
import { Loaded, useLoad } from "../../ui/loading";
import { searchMatcher } from "../../ui/names";
import { counted } from "../homes/concerns";

const MAX_SHOWN = 60;

/** Newest first, without the devices behind a hub. `peek`, so that a reading redraws its tile and not this page. */
const useUnits = () => [...useHome().devices.value.values()].filter((each) => !each.peek().hub_id).reverse();

/** The devices of a fleet: its units that have connected, and are still being tested. */
export default function Line() {
  const [search, setSearch] = useState("");
  const units = useUnits();
  const matches = searchMatcher(search);
  const found = units.filter((each) => matches(each.peek().serial, each.peek().type));
  return (
    <>
      <PageHeader title="Test line" subtitle="Units that have connected lately. Each leaves for good, and its history here is erased, when it is claimed or you end its batch's testing." />
      {units.length === 0 ? (
        <EmptyState icon={mdiRobotIndustrialOutline} title="No unit is on the line">
          <p>
            Give a unit its token from <a href="/fleet/batches">a batch's file</a> and switch it on. It appears here, with its values and controls.
          </p>
        </EmptyState>
      ) : (
        <>
          <input type="search" aria-label="Find a serial number" placeholder="Find a serial number" value={search} onInput={(event) => setSearch(event.currentTarget.value)} />
          <OnlineCount />
          {found.length === 0 && <EmptyState icon={mdiMagnify} title="No such unit is on the line" />}
          <ul class="devices" aria-label="Units on the line">
            {found.slice(0, MAX_SHOWN).map((each) => (
              <Tile key={each.peek().id} deviceSignal={each} />
            ))}
          </ul>
          {found.length > MAX_SHOWN && <p class="muted">These are the newest {MAX_SHOWN}. Find another by its serial number.</p>}
        </>
      )}
      <Address />
    </>
  );
}

function OnlineCount() {
  const units = useUnits();
  return (
    <p class="muted">
      {units.filter((each) => each.value.online).length.toLocaleString()} of {counted(units.length, "unit")} online
    </p>
  );
}

function Address() {
  const meta = useLoad(() => get<Schemas["Meta"]>("/meta"), []);
  return (
    <Card title="Connecting a unit">
      <p class="muted">A unit keeps one address and one token, on the line and in every home that it comes to.</p>
      <Loaded from={meta}>
        {({ gateway_url: gateway }) => (
          <>
            <Copyable label="Address" text={`${gateway}/device`} />
            <LoopbackNotice host={new URL(gateway).hostname} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
