import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { call, get, type Page } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { isOutdated } from "../../live/useLiveLoad";
import { useLoad } from "../../ui/loading";

export type InboxItem = Schemas["InboxItem"];

const readVersion = signal(0);

/** The newest notifications, loaded again when one arrives, the socket reconnects or some are read. */
export function useInbox(limit: number) {
  const live = useHome();
  const inbox = useLoad(() => get<Page<InboxItem>>(`${live.path}/notifications?limit=${limit}`), [live, limit, readVersion.value]);
  useEffect(() => live.listen((message) => (["notification", "snapshot"].includes(message.type) || isOutdated(message, "notifications")) && inbox.reload()), [live]);
  return inbox;
}

export async function markRead(newest: InboxItem) {
  await call("POST", "/notifications/read", { home_id: newest.home_id, up_to: newest.id });
  readVersion.value++;
}
