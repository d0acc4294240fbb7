import { useLocation } from "preact-iso";
import { call } from "../../api/client";
import { useHome } from "../../live/home";
import { Card, PageHeader } from "../../ui/basics";
import { confirm } from "../../ui/dialogs";
import { Form } from "../../ui/Form";
import { toast } from "../../ui/toasts";
import { HomeFields, homeFrom } from "../homes/HomeFields";
import { Destinations, PHONES, WEBHOOKS } from "./Destinations";
import { Jobs } from "./Jobs";
import "./settings.css";

export default function Settings() {
  const live = useHome();
  const home = live.home.value!;
  const { route } = useLocation();
  const remove = () =>
    confirm(`Delete ${home.name}?`, "Its rooms, devices and history are deleted too. This cannot be undone.", "Delete", async () => {
      await call("DELETE", live.path);
      route("/homes", true);
    });
  return (
    <>
      <PageHeader title="Settings" subtitle={`Your role in ${home.name}: ${home.role}`} />
      {live.hasRole("member") && (
        <div class="settings">
          <div>
            <Card title="Details">
              <Form submit="Save" onSubmit={(text) => call("PATCH", live.path, homeFrom(text)).then(() => toast("Saved."))}>
                <HomeFields home={home} />
              </Form>
            </Card>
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
