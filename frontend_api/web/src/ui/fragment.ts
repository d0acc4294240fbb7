import { useEffect, useState } from "preact/hooks";

/** What follows the `#` in the address. A link keeps its secret there, because a browser sends it to no server. */
export function useFragment() {
  const [, rerender] = useState({});
  useEffect(() => {
    const onHashChange = () => rerender({});
    addEventListener("hashchange", onHashChange);
    return () => removeEventListener("hashchange", onHashChange);
  }, []);
  return location.hash.slice(1);
}
