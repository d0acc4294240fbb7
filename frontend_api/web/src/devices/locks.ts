// The rules of the server's `smarthome_core.locks`.
import type { Device } from "../api/types";

export const isLocking = ({ key, max_ttl_s }: Device["properties"][number]) => max_ttl_s !== null || key === "locked";

export const isLock = ({ properties }: Device) => properties.some((each) => each.writable && isLocking(each) && !each.key.startsWith("child_lock"));
