// The form for a new API token, with the homes or devices that it reaches and how long it lasts.
import { useState } from "preact/hooks";
import { call, getAll } from "../../api/client";
import type { Device, Home, Schemas } from "../../api/types";
import { isLock } from "../../devices/locks";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { DAY } from "../../ui/localTime";
import { type Option, picked, Picker } from "../members/Picker";

type Choice = readonly [string, string];

const SCOPES: Choice[] = [
  ["read", "Read: only look"],
  ["control", "Control: also command devices"],
  ["admin", "Admin: all that you can do"],
];
const REACHES: Choice[] = [
  ["all", "All my homes"],
  ["homes", "Some homes"],
  ["devices", "Some devices"],
];
const REACH_HINTS: Record<string, string> = {
  all: "Also those that you add or join later.",
  homes: "It cannot invite anyone, or change your account.",
  devices: "It can do no more than a guest: no scenes, settings or timeline.",
};
const DAYS_OF_LIFE: Choice[] = [["", "Never"], ["1", "In a day"], ["7", "In a week"], ["30", "In 30 days"], ["365", "In a year"]];

/** The homes and buildings that a token can name. */
const loadPlaces = () => Promise.all([getAll<Home>("/homes"), getAll<Home>("/buildings")]).then((lists) => lists.flat());

interface TokenFormOptions {
  title: string;
  name?: string;
  scopes?: Choice[];
  scopeHint?: string;
  onCreated: (created: Schemas["IssuedToken"]) => void;
}

export function openTokenForm({ title, name, scopes = SCOPES, scopeHint, onCreated }: TokenFormOptions) {
  const fields = (
    <>
      <Field name="name" label="Name" initial={name} hint="What will use it? Others in your homes see this name beside what it does." />
      <Field name="scope" label="Scope" options={scopes} hint={scopeHint} />
      <ReachFields />
      <Field name="expires_at" label="Expires" options={DAYS_OF_LIFE} />
    </>
  );
  openFormDialog(title, "Create", fields, async (text) => {
    const limit = (reach: string, field: string) => (text("reach") === reach ? picked(text, field) : null);
    const days = Number(text("expires_at"));
    const created = await call<Schemas["IssuedToken"]>("POST", "/tokens", {
      name: text("name"),
      scope: text("scope"),
      home_ids: limit("homes", "home_ids"),
      device_ids: limit("devices", "device_ids"),
      expires_at: days ? new Date(Date.now() + days * DAY * 1000).toISOString() : null,
    });
    onCreated(created);
  });
}

function ReachFields() {
  const [reach, setReach] = useState("all");
  return (
    <>
      <div onChange={(event) => setReach((event.target as HTMLSelectElement).value)}>
        <Field name="reach" label="Works in" options={REACHES} hint={REACH_HINTS[reach]} />
      </div>
      {reach !== "all" && <Limit byDevice={reach === "devices"} />}
    </>
  );
}

function Limit({ byDevice }: { byDevice: boolean }) {
  const places = useLoad(loadPlaces, []);
  return <Loaded from={places}>{(all) => (byDevice ? <DevicePicker places={all} /> : <HomePicker places={all} />)}</Loaded>;
}

function HomePicker({ places }: { places: Home[] }) {
  const [chosen, setChosen] = useState<string[]>([]);
  const buildings = new Map(places.map((each) => [each.id, each.name]));
  const options = places.map(({ id, name, kind, building_id }) => ({ id, name, notes: [kind === "building" ? "with all its homes" : buildings.get(building_id!)] }));
  return <Picker name="home_ids" label="Homes" searchLabel="Name" options={options} chosen={chosen} onChange={setChosen} />;
}

async function loadDevices(home: Home): Promise<Option[]> {
  const [devices, rooms] = await Promise.all([getAll<Device>(`/homes/${home.id}/devices`), getAll<Schemas["Room"]>(`/homes/${home.id}/rooms`)]);
  const roomNames = new Map(rooms.map((each) => [each.id, each.name]));
  return devices.map((device) => {
    const { id, name, room_id } = device;
    return { id, name, notes: [roomNames.get(room_id!), home.name, isLock(device) ? "lock" : null], needsOwnTick: isLock(device) };
  });
}

/** A home's devices are listed once it is looked at, and stay listed, since some may be ticked. */
function DevicePicker({ places }: { places: Home[] }) {
  const [homes, setHomes] = useState(places.slice(0, 1));
  const [chosen, setChosen] = useState<string[]>([]);
  const devices = useLoad(() => Promise.all(homes.map(loadDevices)).then((lists) => lists.flat()), [homes]);
  const show = (id: string) => setHomes([...places.filter((each) => each.id === id), ...homes.filter((each) => each.id !== id)]);
  const locks = devices.data?.filter((each) => each.needsOwnTick) ?? [];
  const chosenLocks = locks.filter((each) => chosen.includes(each.id)).map((each) => each.name);
  return (
    <>
      {places.length > 1 && (
        <div onChange={(event) => show((event.target as HTMLSelectElement).value)}>
          <Field name="listed_home" label="List the devices of" options={places.map((each) => [each.id, each.name])} />
        </div>
      )}
      <Loaded from={devices}>{(options) => <Picker name="device_ids" label="Devices" searchLabel="Name or room" options={options} chosen={chosen} onChange={setChosen} />}</Loaded>
      {locks.length > 0 && (
        <p role="status" class={chosenLocks.length ? undefined : "muted"}>
          {chosenLocks.length ? <strong>Unless it may only look, it can unlock {chosenLocks.join(", ")}.</strong> : "No lock is chosen. A lock must be ticked by itself."}
        </p>
      )}
    </>
  );
}
