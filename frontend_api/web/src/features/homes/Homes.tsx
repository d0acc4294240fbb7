import { mdiHomeOutline, mdiHomePlusOutline, mdiPlus } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { all, call, get, type Page } from "../../api/client";
import type { Home } from "../../api/types";
import { Empty, Icon, PageHeader } from "../../ui/basics";
import { ask } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { HomeFields, homeFrom } from "./HomeFields";

/** Someone with one home goes straight to it. */
export function Start() {
  const { route } = useLocation();
  const going = useLoad(async () => {
    const [first, second] = (await get<Page<Home>>("/homes?limit=2")).items;
    route(first && !second ? `/homes/${first.id}` : "/homes", true);
  }, []);
  return <Loaded from={going}>{() => null}</Loaded>;
}

export function Homes() {
  const { route } = useLocation();
  const homes = useLoad(() => all<Home>("/homes"), []);
  const [search, setSearch] = useState("");
  const addButton = (
    <button
      class="primary"
      onClick={() =>
        ask("Add a home", "Add", <HomeFields />, async (text) => {
          route(`/homes/${(await call<Home>("POST", "/homes", homeFrom(text))).id}`);
        })
      }
    >
      <Icon path={mdiPlus} /> Add home
    </button>
  );
  return (
    <>
      <PageHeader title="All homes">{!!homes.data?.length && addButton}</PageHeader>
      <Loaded from={homes}>
        {(items) =>
          items.length === 0 ? (
            <Empty icon={mdiHomePlusOutline} title="Start with a home">
              <p>A home holds your rooms and devices.</p>
              {addButton}
            </Empty>
          ) : (
            <>
              <input type="search" aria-label="Search homes" placeholder="Search homes" onInput={(e) => setSearch(e.currentTarget.value)} />
              <ul class="tiles">
                {items
                  .filter((home) => home.name.toLowerCase().includes(search.trim().toLowerCase()))
                  .map((home) => (
                    <li key={home.id} class="tile calm">
                      <Icon path={mdiHomeOutline} />
                      <a href={`/homes/${home.id}`}>{home.name}</a>
                      <p>
                        {home.role} · {home.timezone}
                      </p>
                    </li>
                  ))}
              </ul>
            </>
          )
        }
      </Loaded>
    </>
  );
}
