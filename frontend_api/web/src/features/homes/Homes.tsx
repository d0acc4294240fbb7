import { mdiHomePlusOutline, mdiPlus } from "@mdi/js";
import { useLocation } from "preact-iso";
import { call } from "../../api/client";
import type { Home } from "../../api/types";
import { EmptyState, Icon, PageHeader } from "../../ui/basics";
import { openFormDialog } from "../../ui/dialogs";
import { Loaded } from "../../ui/loading";
import { UpcomingAccess } from "../join/UpcomingAccess";
import { HomeFields, homeFrom } from "./HomeFields";
import { Overview, useOverview } from "./Overview";
import { pageOf } from "./StartRedirect";

export default function Homes() {
  const { route } = useLocation();
  const loading = useOverview();
  const add = (title: string, path: string, note?: string) =>
    openFormDialog(title, "Add", [note && <p>{note}</p>, <HomeFields />], async (text) => route(pageOf(await call<Home>("POST", path, homeFrom(text)))));
  const addBuilding = () => add("Add a building", "/buildings", "A building groups homes. Its staff and the phones that get its alerts are set once, for all of them.");
  const addButton = (
    <button class="primary" onClick={() => add("Add a home", "/homes")}>
      <Icon path={mdiPlus} /> Add home
    </button>
  );
  const hasBuildings = loading.data?.homes.some((each) => each.kind === "building");
  return (
    <>
      <PageHeader title="All homes">
        {hasBuildings && <button onClick={addBuilding}>Add building</button>}
        {!!loading.data?.homes.length && addButton}
      </PageHeader>
      <UpcomingAccess onBegun={loading.reload} />
      <Loaded from={loading}>
        {(data) => (
          <>
            {data.homes.length ? (
              <Overview {...data} onChange={loading.reload} />
            ) : (
              <EmptyState icon={mdiHomePlusOutline} title="Start with a home">
                <p>A home holds your rooms and devices. To join someone else's, open the link that they sent you.</p>
                {addButton}
                <a class="button" href="/claim">
                  Enter a claim code
                </a>
              </EmptyState>
            )}
            {!hasBuildings && (
              <p class={data.homes.length ? "muted" : "muted centered-note"}>
                Do you look after flats?{" "}
                <button class="link" onClick={addBuilding}>
                  Start a building
                </button>
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
