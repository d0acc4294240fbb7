import { useLocation } from "preact-iso";
import { get, type Page } from "../../api/client";
import type { Home } from "../../api/types";
import { findFleet } from "../../shell/fleet";
import { Loaded, useLoad } from "../../ui/loading";

/** A building opens on its homes. */
export const pageOf = (home: Pick<Home, "id" | "kind">) => `/homes/${home.id}${home.kind === "building" ? "/homes" : ""}`;

/** Someone with one home, or with one building and no home yet, goes straight to it. A maker without either goes to the fleet. */
export function StartRedirect() {
  const { route } = useLocation();
  const redirect = useLoad(async () => {
    const pages = await Promise.all(["/homes", "/buildings"].map((path) => get<Page<Home>>(`${path}?limit=2`)));
    const [first, second] = pages.flatMap((page) => page.items);
    if (first) route(second ? "/homes" : pageOf(first), true);
    else route((await findFleet()) ? "/fleet" : "/homes", true);
  }, []);
  return <Loaded from={redirect}>{() => null}</Loaded>;
}
