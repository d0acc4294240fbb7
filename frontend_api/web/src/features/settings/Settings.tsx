import { useLocation } from "preact-iso";
import { useMemo, useState } from "preact/hooks";
import { call } from "../../api/client";
import { startEdit } from "../../api/editing";
import { useHome } from "../../live/home";
import { Card, PageHeader } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { DraftForm } from "../../ui/DraftForm";
import { toast } from "../../ui/toasts";
import { HomeFields, homeFrom } from "../homes/HomeFields";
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

export default function Settings() {
  const live = useHome();
  const home = live.home.value!;
  const { route } = useLocation();
  const remove = () =>
    confirmChange({
      title: `Delete ${home.name}?`,
      path: live.path,
      text: "Its rooms, devices, scenes, rules and history are deleted too. This cannot be undone.",
      submit: "Delete",
      make: () => call("DELETE", live.path).then(() => route("/homes", true)),
    });
  return (
    <>
      <PageHeader title="Settings" subtitle={`Your role in ${home.name}: ${home.role}`} />
      {live.hasRole("member") && (
        <div class="settings">
          <div>
            <Details />
            <Destinations kind={PHONES} />
            <Destinations kind={WEBHOOKS} />
          </div>
          <div>
            <Jobs />
          </div>
        </div>
      )}
      {!live.hasRole("member") && <p class="muted">Only members and owners can change this home's settings.</p>}
      {live.hasRole("owner") && (
        <Card
          title="Delete this home"
          action={
            <button class="danger" onClick={remove}>
              Delete home
            </button>
          }
        >
          <p class="muted">Export its history first if you want to keep it.</p>
        </Card>
      )}
    </>
  );
}
