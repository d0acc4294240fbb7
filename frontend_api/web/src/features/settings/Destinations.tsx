import { mdiAlertOutline, mdiDeleteOutline, mdiHistory, mdiKeyOutline, mdiPencilOutline, mdiPower } from "@mdi/js";
import type { ComponentChildren } from "preact";
import { call, getAll } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Home, Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Card, Copyable } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { closeDialog, confirm, openDialog, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded } from "../../ui/loading";
import { Menu } from "../../ui/Menu";
import { toastError } from "../../ui/toasts";
import { DeliveryLog } from "./DeliveryLog";

type Destination = Schemas["Destination"];
type WebhookWithSecret = Schemas["WebhookWithSecret"];

interface DestinationKind {
  collection: "ntfy-topics" | "webhooks";
  title: string;
  noun: string;
  description: string;
  /** Added to that but in a fleet, which has no automations. */
  withRules?: string;
  /** Added to that in a building. */
  inBuilding: string;
  deleteWarning: string;
  fields: (old?: Destination) => ComponentChildren;
}

export const PHONES: DestinationKind = {
  collection: "ntfy-topics",
  title: "Notifications on phones",
  noun: "phone",
  description: "Install the ntfy app, subscribe to a topic whose name nobody can guess, and add the topic here.",
  inBuilding: "It gets the alerts of every home in the building, and what the owner’s automations there send.",
  deleteWarning: "It gets no more notifications from here.",
  fields: (old) => (
    <>
      <Field name="name" label="Name" initial={old?.name} hint="Whose phone is it?" />
      <Field name="url" label="Topic address" initial={old?.url} hint="The server and the topic, as the ntfy app shows them: https://SERVER/TOPIC" />
      <Field
        name="token"
        label="Access token"
        type="password"
        optional
        hint={old?.has_secret ? "Empty: keep the stored one, unless the address changes." : "Only for a protected topic."}
      />
    </>
  ),
};

export const WEBHOOKS: DestinationKind = {
  collection: "webhooks",
  title: "Webhooks",
  noun: "webhook",
  description: "Add the address of another program, and it gets alerts. Calls are signed, and tried again if they fail.",
  withRules: "An automation can call it too.",
  inBuilding: "It gets the alerts of every home in the building, and the owner’s automations there can call it.",
  deleteWarning: "Automations can no longer call it, and its delivery log is deleted.",
  fields: (old) => (
    <>
      <Field name="name" label="Name" initial={old?.name} />
      <Field name="url" label="Address" initial={old?.url} hint="It gets a POST with JSON. Redirects are not followed." />
    </>
  ),
};

function showSecret({ name, secret }: WebhookWithSecret) {
  openDialog(
    name,
    <div class="stack">
      <p>The receiver checks each call's signature with this secret. It is shown only once.</p>
      <Copyable label="Signing secret" text={secret} />
      <div class="actions">
        <button class="primary" onClick={closeDialog}>
          Done
        </button>
      </div>
    </div>,
  );
}

const bodyFrom = (text: (name: string) => string) => ({ name: text("name"), url: text("url").trim(), token: text("token").trim() || undefined });

function reachOf(kind: DestinationKind, home: Home) {
  if (home.kind === "building") return `${kind.inBuilding} Residents cannot see it.`;
  if (home.view.household) return "The owner’s staff cannot see it.";
  const notes = [home.let_since && "While the home is let, it is told only about the health of devices, and residents cannot see it.", home.building_id && `The building’s ${kind.noun}s get this home’s alerts too.`];
  return notes.filter(Boolean).join(" ");
}

export function Destinations({ kind }: { kind: DestinationKind }) {
  const live = useHome();
  const path = `${live.path}/${kind.collection}`;
  // No live message tells when a delivery ends.
  const list = useLiveLoad(() => getAll<Destination>(path), [path], (message) => isOutdated(message, "destinations"), (all) => all.length > 0);
  const add = () =>
    openFormDialog(`Add a ${kind.noun}`, "Add", kind.fields(), async (text) => {
      const created = await call<Destination | WebhookWithSecret>("POST", path, bodyFrom(text));
      if ("secret" in created) showSecret(created);
      list.reload();
    });
  return (
    <Card title={kind.title} action={<button onClick={add}>Add a {kind.noun}</button>}>
      <p class="muted">
        {kind.description} {live.home.value!.kind !== "fleet" && kind.withRules} {reachOf(kind, live.home.value!)}
      </p>
      <Loaded from={list}>
        {(items) => (
          <ul class="rows">
            {items.map((each) => (
              <DestinationRow key={each.id} kind={kind} destination={each} onChange={list.reload} />
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function DestinationRow({ kind, destination, onChange }: { kind: DestinationKind; destination: Destination; onChange: () => void }) {
  const { name, enabled, alerts } = destination;
  const path = `/${kind.collection}/${destination.id}`;
  const change = (patch: object) => call("PATCH", path, patch).then(onChange);
  const showLog = () => openDialog(`Deliveries to ${name}`, <DeliveryLog path={path} />);
  function edit() {
    // A token must not go to an address that the person has not seen.
    const save = startEdit(path, destination, { reliesOn: { token: "url" } });
    openFormDialog(`Edit ${name}`, "Save", kind.fields(destination), (text) => save(bodyFrom(text)).finally(onChange));
  }
  const replaceSecret = () =>
    confirm(`Replace the secret of ${name}?`, "The receiver will refuse calls until you give it the new one.", "Replace", () =>
      call<WebhookWithSecret>("POST", `${path}/secret`).then(showSecret),
    );
  const remove = () => confirmChange({ title: `Delete ${name}?`, path, text: kind.deleteWarning, submit: "Delete", make: () => call("DELETE", path).then(onChange) });
  const turnOff = () => confirmChange({ title: `Turn off ${name}?`, path, submit: "Turn off", isReversible: true, make: () => change({ enabled: false }) });
  const problem = enabled ? destination.last_error : destination.disabled_reason;
  return (
    <li>
      <div>
        {name} {enabled ? problem && <span class="badge bad">Failing</span> : <span class="badge">Off</span>}
        <small class="address">{destination.url}</small>
        {!alerts && <small>Gets no alerts</small>}
        {problem && <small class="error">{problem}</small>}
      </div>
      <div class="actions">
        <button aria-label={`Test ${name}`} onClick={() => call("POST", `${path}/test`).then(showLog, toastError)}>
          Test
        </button>
        <Menu
          label={`More for ${name}`}
          items={[
            { label: "Delivery log", icon: mdiHistory, onSelect: showLog },
            { label: "Edit", icon: mdiPencilOutline, onSelect: edit },
            { label: enabled ? "Turn off" : "Turn on", icon: mdiPower, onSelect: () => (enabled ? turnOff() : change({ enabled: true }).catch(toastError)) },
            { label: alerts ? "Send it no alerts" : "Send it alerts", icon: mdiAlertOutline, onSelect: () => change({ alerts: !alerts }).catch(toastError) },
            kind === WEBHOOKS && { label: "Replace secret", icon: mdiKeyOutline, onSelect: replaceSecret },
            { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
          ]}
        />
      </div>
    </li>
  );
}
