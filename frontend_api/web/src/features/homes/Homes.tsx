import { mdiHomeAlertOutline, mdiHomeOutline, mdiHomePlusOutline, mdiMagnify, mdiPlus } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { all, call, get, type Page } from "../../api/client";
import type { Home } from "../../api/types";
import { Empty, Icon, PageHeader } from "../../ui/basics";
import { ask } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { Attention, type DeviceInNeed, tally } from "./Attention";
import { HomeFields, homeFrom } from "./HomeFields";
import "./homes.css";

const REFRESH_MS = 15_000;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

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
  const loading = useLoad(() => Promise.all([all<Home>("/homes"), all<DeviceInNeed>("/overview")]), [], REFRESH_MS);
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
      <PageHeader title="All homes">{!!loading.data?.[0].length && addButton}</PageHeader>
      <Loaded from={loading}>
        {([homes, inNeed]) =>
          homes.length ? (
            <Overview homes={homes} inNeed={inNeed} />
          ) : (
            <Empty icon={mdiHomePlusOutline} title="Start with a home">
              <p>A home holds your rooms and devices. To join someone else's, open the link that they sent you.</p>
              {addButton}
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

/** Ignoring case and accents, so that "muller" finds "Müller". */
const plain = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function Overview({ homes, inNeed }: { homes: Home[]; inNeed: DeviceInNeed[] }) {
  const { path, query } = useLocation();
  const [search, setSearch] = useState(query.q ?? "");
  function searchFor(text: string) {
    setSearch(text);
    // In the address, so that coming back from a home finds the same list.
    history.replaceState(null, "", text ? `${path}?${new URLSearchParams({ q: text })}` : path);
  }
  const words = plain(search).split(/\s+/);
  const matches = (...texts: (string | null)[]) => words.every((word) => plain(texts.join(" ")).includes(word));
  const shownHomes = homes.filter((home) => matches(home.name)).sort((a, b) => byName(a.name, b.name));
  const shownDevices = inNeed.filter((each) => matches(each.home_name, each.room_name, each.name));
  const ofHome = new Map(homes.map((home) => [home.id, [] as DeviceInNeed[]]));
  inNeed.forEach((device) => ofHome.get(device.home_id)?.push(device));
  return (
    <>
      <input
        type="search"
        aria-label="Search homes"
        placeholder="Search homes"
        value={search}
        onInput={(event) => searchFor(event.currentTarget.value)}
      />
      {shownDevices.length > 0 && <Attention devices={shownDevices} />}
      {shownHomes.length + shownDevices.length === 0 && (
        <Empty icon={mdiMagnify} title="Nothing matches">
          <button onClick={() => searchFor("")}>Clear the search</button>
        </Empty>
      )}
      <ul class="home-cards" aria-label="Homes">
        {shownHomes.map((home) => (
          <HomeCard key={home.id} home={home} inNeed={ofHome.get(home.id)!} />
        ))}
      </ul>
    </>
  );
}

function HomeCard({ home, inNeed }: { home: Home; inNeed: DeviceInNeed[] }) {
  const alarming = inNeed.some((each) => each.concerns.includes("alarm"));
  return (
    <li class={alarming ? "alarming" : inNeed.length ? "in-need" : undefined}>
      <Icon path={inNeed.length ? mdiHomeAlertOutline : mdiHomeOutline} />
      <span>
        <a href={`/homes/${home.id}`}>{home.name}</a>
        <small>{tally(inNeed) || "All is well"}</small>
      </span>
      {home.role !== "owner" && <span class="badge">{home.role}</span>}
    </li>
  );
}
