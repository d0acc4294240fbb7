import type { Schemas } from "../../api/types";

/** Who was behind a change, and with which API token, if they used one. */
export function causeName({ name, token }: Schemas["Cause"]) {
  return token ? `${name} (token “${token.name}”)` : name;
}
