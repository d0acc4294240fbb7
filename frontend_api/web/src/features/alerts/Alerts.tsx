import { mdiShieldCheck } from "@mdi/js";
import { useState } from "preact/hooks";
import { get, type Page } from "../../api/client";
import { useHome } from "../../live/home";
import { useLiveLoad } from "../../live/useLiveLoad";
import { Card, EmptyState, PageHeader } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { type Alert, AlertRows } from "./AlertRows";
import { HomeAlertSettings } from "./AlertSettings";
import { mayChangeAlerts, useCurrentAlerts } from "./HomeAlerts";

const PAGE_SIZE = 20;
const MAX_SHOWN = 1000;

export default function Alerts() {
  const live = useHome();
  if (live.home.value!.kind !== "template") return <AlertLists />;
  return (
    <div class="alerts-page">
      <PageHeader title="Alert settings" subtitle="For the homes that are linked to this template" back={{ href: `${live.path}/automations`, label: "Automations" }} />
      <HomeAlertSettings />
    </div>
  );
}

function AlertLists() {
  const live = useHome();
  const homes = [live.home.value!];
  const isFleet = homes[0]!.kind === "fleet";
  const [limit, setLimit] = useState(PAGE_SIZE);
  const current = useCurrentAlerts();
  const past = useLiveLoad(() => get<Page<Alert>>(`${live.path}/alerts?status=cleared&limit=${limit}`), [limit], mayChangeAlerts);
  return (
    <div class="alerts-page">
      <PageHeader title="Alerts" subtitle={isFleet ? "A roll-out that halts raises one." : `What is wrong ${live.home.value!.view.device_ids ? "with your devices" : `in this ${live.home.value!.kind}`}. No automation is needed for these.`}>
        <a class="button" href="/account#this-phone">
          Notify this phone
        </a>
        {live.hasRole("resident") && (
          <a class="button" href={`${live.path}/settings`}>
            Send to ntfy
          </a>
        )}
      </PageHeader>
      <Loaded from={current}>
        {(alerts) =>
          alerts.length ? (
            <Card title="Now">
              <AlertRows alerts={alerts} homes={homes} onChange={current.reload} limit={PAGE_SIZE} />
            </Card>
          ) : (
            <EmptyState icon={mdiShieldCheck} title="No alerts now" />
          )
        }
      </Loaded>
      {!!past.data?.items.length && (
        <Card title="Cleared in the last 90 days">
          <AlertRows alerts={past.data.items} homes={homes} onChange={past.reload} limit={limit} />
          {past.data.next && limit < MAX_SHOWN && <button onClick={() => setLimit(limit + PAGE_SIZE)}>Show older ones</button>}
        </Card>
      )}
      {!isFleet && !live.home.value!.view.device_ids && <HomeAlertSettings />}
    </div>
  );
}
