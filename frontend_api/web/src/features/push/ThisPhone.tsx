import { mdiBellOffOutline, mdiPencilOutline } from "@mdi/js";
import { useEffect, useRef, useState } from "preact/hooks";
import { call, resumptions, user } from "../../api/client";
import type { Home } from "../../api/types";
import { Card } from "../../ui/basics";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { useFragment } from "../../ui/fragment";
import { Loaded, useLoad } from "../../ui/loading";
import { Menu } from "../../ui/Menu";
import { toast, toastError } from "../../ui/toasts";
import { Picker, picked } from "../members/Picker";
import { type Choices, forget, loadHomes, loadPhones, remember, renewals, SUBSCRIPTIONS, type Subscription, turnOn } from "./subscription";
import { obstacle, phoneName } from "./support";
import "./push.css";

// No live message tells when a delivery fails.
const POLL_MS = 4000;
const MOST_CHOSEN_AT_FIRST = 20;
const MOST_NAMED = 3;
const PRIORITIES: Record<Subscription["min_priority"], string> = {
  low: "Everything",
  normal: "Normal priority and above",
  high: "Important and urgent",
  urgent: "Only urgent, such as alarms",
};

function HomeChoices({ homes, initial }: { homes: Home[]; initial: string[] }) {
  const [chosen, setChosen] = useState(initial);
  const options = homes.map(({ id, name, kind }) => ({ id, name, notes: [kind === "building" ? "with all its homes" : kind === "fleet" ? "your fleet" : null] }));
  return <Picker name="home_ids" label="Homes" searchLabel="Search homes" options={options} chosen={chosen} onChange={setChosen} />;
}

async function askChoices(title: string, submit: string, old: Choices | undefined, save: (choices: Choices) => Promise<unknown>) {
  const homes = await loadHomes();
  if (!homes.length) return toast("Add or join a home first.", true);
  const ids = new Set(homes.map((home) => home.id));
  const outermost = homes.filter((home) => !ids.has(home.building_id ?? "")).map((home) => home.id);
  const fields = (
    <>
      <Field name="name" label="Name" initial={old?.name ?? phoneName()} />
      <HomeChoices homes={homes} initial={old?.home_ids ?? (outermost.length > MOST_CHOSEN_AT_FIRST ? [] : outermost)} />
      <Field name="min_priority" label="Send" initial={old?.min_priority ?? "normal"} options={Object.entries(PRIORITIES)} hint="A low battery is normal. An alarm sensor that is offline is important." />
    </>
  );
  openFormDialog(title, submit, fields, async (text) => {
    const home_ids = picked(text, "home_ids");
    if (!home_ids.length) throw new Error("Choose at least one home.");
    await save({ name: text("name"), home_ids, min_priority: text("min_priority") as Choices["min_priority"] });
  });
}

export default function ThisPhone() {
  const [isWatching, setWatching] = useState(false);
  const phones = useLoad(loadPhones, [renewals.value, resumptions.value], isWatching ? POLL_MS : undefined);
  const homes = useLoad(async () => (isWatching ? loadHomes() : []), [isWatching]);
  useEffect(() => setWatching(!!phones.data?.all.length), [phones.data]);
  // The permission is changed outside the app.
  useEffect(() => {
    addEventListener("focus", phones.reload);
    return () => removeEventListener("focus", phones.reload);
  }, []);
  const anchor = useRef<HTMLParagraphElement>(null);
  const isWanted = useFragment() === "this-phone" && !!phones.data;
  useEffect(() => void (isWanted && anchor.current!.scrollIntoView({ block: "center" })), [isWanted]);

  const why = obstacle();
  const add = () =>
    askChoices("Notify this phone", "Turn on", undefined, async (choices) => {
      await turnOn(user.value!.id, choices).finally(phones.reload);
      toast("This phone now gets notifications.");
    }).catch(toastError);
  return (
    <Card title="Notifications" action={phones.data && !phones.data.own && !why && <button onClick={add}>Notify this phone</button>}>
      <p class="muted" ref={anchor}>
        Get your homes' alerts and notifications on a phone or computer, also while the app is closed.
      </p>
      {why && <p role="status">{why}</p>}
      <Loaded from={phones}>
        {({ all, own }) => (
          <ul class="rows phones">
            {all.map((each) => (
              <PhoneRow key={each.id} phone={each} homes={homes.data ?? []} isThis={each === own} onChange={phones.reload} />
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

function PhoneRow({ phone, homes, isThis, onChange }: { phone: Subscription; homes: Home[]; isThis: boolean; onChange: () => void }) {
  const { name, home_ids, last_error } = phone;
  // Or a home that was joined later would be silent, and nobody would know.
  const leftOut = homes.filter((home) => !home_ids.includes(home.id) && !home_ids.includes(home.building_id ?? "")).map((home) => home.name);
  const path = `${SUBSCRIPTIONS}/${phone.id}`;
  const test = () => call("POST", `${path}/test`).then(() => toast(`A test is on its way to ${name}.`), toastError);
  const edit = () => askChoices(`Edit ${name}`, "Save", phone, (choices) => call<Subscription>("PATCH", path, choices).then(remember).finally(onChange)).catch(toastError);
  const turnOff = () =>
    confirm(`Turn off ${name}?`, "It gets no more alerts or notifications, not even of an alarm.", "Turn off", async () => {
      await call("DELETE", path).finally(onChange);
      if (isThis) await forget();
    });
  return (
    <li>
      <div>
        {name} {isThis && <span class="badge">This one</span>} {last_error && <span class="badge bad">Failing</span>}
        <small>
          {PRIORITIES[phone.min_priority]} · {home_ids.length} {home_ids.length === 1 ? "home" : "homes"}
        </small>
        {leftOut.length > 0 && (
          <small>
            Left out: {leftOut.slice(0, MOST_NAMED).join(", ")}
            {leftOut.length > MOST_NAMED && ` and ${leftOut.length - MOST_NAMED} more`}
          </small>
        )}
        {last_error && (
          <small class="error">
            {phone.service}: {last_error}
          </small>
        )}
      </div>
      <div class="actions">
        <button aria-label={`Test ${name}`} onClick={test}>
          Test
        </button>
        <Menu
          label={`More for ${name}`}
          items={[
            { label: "Edit", icon: mdiPencilOutline, onSelect: edit },
            { label: "Turn off", icon: mdiBellOffOutline, onSelect: turnOff, danger: true },
          ]}
        />
      </div>
    </li>
  );
}
