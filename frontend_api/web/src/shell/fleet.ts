// A maker's fleet is a kind of home. Its own pages are under /fleet, where the address has no id.
import { useRef } from "preact/hooks";
import { call, get, type Page } from "../api/client";
import type { Home, Schemas } from "../api/types";
import { useLoad } from "../ui/loading";
import { BROWSER_ZONE } from "../ui/localTime";

export const isFleetPath = (path: string) => /^\/fleet(\/|$)/.test(path);

export const findFleet = async () => (await get<Page<Home>>("/homes?kind=fleet&limit=1")).items[0];

async function makeFleet() {
  const { id } = await get<Schemas["Fleet"]>("/fleet");
  // A server that does not know this zone leaves the fleet in UTC, which its pages then name.
  await call("PATCH", `/homes/${id}`, { timezone: BROWSER_ZONE }).catch(() => {});
  return id;
}

/** The id of this person's fleet, if they have one. Opening one of its pages makes it. */
export function useFleetId(isNeeded: boolean) {
  const known = useRef<string>(undefined);
  return useLoad(async () => (known.current ??= (await findFleet())?.id ?? (isNeeded ? await makeFleet() : undefined)), [isNeeded]);
}
