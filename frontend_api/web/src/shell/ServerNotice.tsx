import type { LiveHome } from "../live/home";
import { DateTime, Notice } from "../ui/basics";
import { hasNewRelease, isUnreachable, pageLoadFailed } from "./server";

export function isCutOff(live?: LiveHome) {
  const connection = live?.connection.value;
  return connection === "lost" || (isUnreachable.value && connection !== "live");
}

/** Why the page may be out of date. `live` is its home, if it has one. */
export function ServerNotice({ live }: { live?: LiveHome }) {
  if (isCutOff(live)) {
    return (
      <Notice>
        {live?.heardAt ? (
          <>
            The connection is lost. What you see is from <DateTime at={new Date(live.heardAt).toISOString()} />.
          </>
        ) : (
          "There is no connection to the server, so nothing here is up to date."
        )}{" "}
        Reconnecting…
      </Notice>
    );
  }
  if (!hasNewRelease.value && !pageLoadFailed.value) return null;
  return (
    <Notice>
      {hasNewRelease.value ? "A new version of the app is ready." : "This page could not be loaded."}{" "}
      <button class="link" onClick={() => location.reload()}>
        Reload
      </button>
    </Notice>
  );
}
