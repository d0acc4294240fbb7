import { useLocation } from "preact-iso";
import { useMemo, useState } from "preact/hooks";
import { call, get } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Home, Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, PageHeader } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { DraftForm } from "../../ui/DraftForm";
import { toast, toastError } from "../../ui/toasts";
import { counted } from "../homes/concerns";
import { HomeFields, homeFrom } from "../homes/HomeFields";
import { FirmwareSettings } from "../rollouts/FirmwareSettings";
import { Destinations, PHONES, WEBHOOKS } from "./Destinations";
import { Jobs } from "./Jobs";
import "./settings.css";

function Details() {
  const live = useHome();
  const [shown, setShown] = useState(live.home.value!);
  const saveChanges = useMemo(() => startEdit(live.path, shown), [shown]);
  async function save(text: (name: string) => string) {
    setShown(await saveChanges(homeFrom(text)));
    toast("Saved.");
  }
  return (
    <Card title="Details">
      <DraftForm submit="Save" onSubmit={save}>
        {/* After a save, the fields also show what others have changed. */}
        <HomeFields key={shown} home={shown} />
      </DraftForm>
    </Card>
  );
}

const DELETED_WITH = {
  home: "Its rooms, devices, scenes, rules and history are deleted too.",
  building: "Its templates, its shared devices and their history are deleted too.",
};
const BEFORE_DELETING: Record<Exclude<Home["kind"], "fleet">, string> = {
  home: "Export its history first if you want to keep it.",
  building: "First take its homes out of it, or delete them.",
  template: "Homes that were made from it stay as they are, and are no longer linked.",
};

async function deletedWithTemplate(id: string) {
  const { slots, linked_homes } = await get<Schemas["Template"]>(`/templates/${id}`);
  const homes = linked_homes ? `It has ${counted(linked_homes, "linked home")}. Each is unlinked, and keeps all of its devices, scenes and automations.` : "No home is linked to it.";
  return `Only the template goes, with its ${counted(slots.length, "slot")}. ${homes}`;
}

function Deletion() {
  const live = useHome();
  const { name, kind, building_id, let_since, view } = live.home.value!;
  const { route } = useLocation();
  if (kind === "fleet") return null; // It goes with its maker's account.
  const remove = async () =>
    confirmChange({
      title: `Delete ${name}?`,
      path: live.path,
      text: `${kind === "template" ? await deletedWithTemplate(live.id) : DELETED_WITH[kind]} This cannot be undone.`,
      submit: "Delete",
      make: () => call("DELETE", live.path).then(() => route(view.staff ? `/homes/${building_id}/homes` : "/homes", true)),
    });
  const button = (
    <button class="danger" onClick={() => remove().catch(toastError)}>
      Delete {kind}
    </button>
  );
  return (
    <Card title={`Delete this ${kind}`} action={!let_since && button}>
      <p class="muted">{let_since ? "It cannot be deleted while it is let. Record the move-out first." : BEFORE_DELETING[kind]}</p>
    </Card>
  );
}

export default function Settings() {
  const live = useHome();
  const home = live.home.value!;
  const isMember = live.hasRole("member");
  const isTemplate = home.kind === "template";
  const isFleet = home.kind === "fleet";
  return (
    <>
      <PageHeader title="Settings" subtitle={isFleet ? "The fleet's time zone, and who is told when a roll-out halts." : `Your role in ${home.name}: ${home.role}`} />
      {live.hasRole("resident") ? (
        <div class="settings">
          <div>
            {isMember && <Details />}
            {!isTemplate && <Destinations kind={PHONES} />}
            {!isTemplate && isMember && <Destinations kind={WEBHOOKS} />}
          </div>
          {!isTemplate && !isFleet && (
            <div>
              <Jobs />
              <FirmwareSettings />
            </div>
          )}
        </div>
      ) : (
        <p class="muted">Only members and owners can change this {home.kind}'s settings.</p>
      )}
      {live.hasRole("owner") && <Deletion />}
    </>
  );
}
