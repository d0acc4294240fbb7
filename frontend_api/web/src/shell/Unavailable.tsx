// What stands in for a page that this person cannot open.
import { mdiCalendarClockOutline, mdiLockOutline, mdiMapMarkerQuestionOutline } from "@mdi/js";
import { getAll } from "../api/client";
import type { Home, Schemas } from "../api/types";
import { useHome } from "../live/home";
import { DateTime, EmptyState, PageHeader } from "../ui/basics";
import { useLoad } from "../ui/loading";
import { isLackedByFleet, type PageEntry } from "./pages";

export function NotFound() {
  return (
    <>
      <PageHeader title="Not found" />
      <EmptyState icon={mdiMapMarkerQuestionOutline} title="This is not here">
        <p>It may have been deleted, or you may no longer have access to it.</p>
        <a class="button primary" href="/homes">
          Show my homes
        </a>
      </EmptyState>
    </>
  );
}

/** A home answers 404 also to someone whose access has yet to begin. */
export function ClosedHome({ id }: { id: string }) {
  const { data, error } = useLoad(() => getAll<Schemas["UpcomingAccess"]>("/upcoming-access"), [id]);
  const home = data?.find((each) => each.id === id);
  if (!home) return data || error ? <NotFound /> : <p class="muted">Loading…</p>;
  return (
    <>
      <PageHeader title={home.name} />
      <EmptyState icon={mdiCalendarClockOutline} title="Not yet">
        <p>
          Your access begins <DateTime at={home.access_from} zone={home.timezone} />. Open this page again then.
        </p>
      </EmptyState>
    </>
  );
}

function reasonFor(page: PageEntry, home: Home): [title: string, text: string] {
  const { when } = page;
  if (isLackedByFleet(page, home)) return ["There is no such page here", "A fleet does not have it."];
  if (!when || when(home)) return ["This page is not for your role", `As a ${home.role} of this ${home.kind} you cannot open it.`];
  if (!when({ ...home, view: { ...home.view, device_ids: null, health_only: false } })) return ["There is no such page here", `This ${home.kind} does not have it.`];
  if (home.view.device_ids) return ["This page is not shared with you", "You have been given only some of this home's devices."];
  return ["This home is let", "This page is its household's, unless you are let in. You still get its alerts."];
}

export function ClosedPage({ page }: { page: PageEntry }) {
  const live = useHome();
  const home = live.home.value!;
  const [title, text] = reasonFor(page, home);
  return (
    <>
      <PageHeader title={page.nav?.label ?? "Not available"} />
      <EmptyState icon={mdiLockOutline} title={title}>
        <p>{text}</p>
        <a class="button" href={live.path}>
          Go to {home.name}
        </a>
      </EmptyState>
    </>
  );
}
