import { useEffect } from "preact/hooks";
import { useHome } from "../../live/home";
import { toast } from "../../ui/toasts";
import { useInbox } from "./inbox";

const MAX_COUNT = 9;

/** It is on every page of a home, so it also announces what arrives. */
export function UnreadBadge() {
  const live = useHome();
  const unread = useInbox(MAX_COUNT + 1).data?.items.filter((each) => !each.read).length ?? 0;
  useEffect(() => live.listen((message) => message.type === "notification" && toast(message.notification.title)), [live]);
  return unread ? <span class="badge bad">{unread > MAX_COUNT ? `${MAX_COUNT}+` : unread}</span> : null;
}
