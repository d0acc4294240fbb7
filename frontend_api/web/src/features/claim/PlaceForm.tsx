import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { ApiError, ask, call, getAll, user } from "../../api/client";
import type { Device, Home, Room, Schemas } from "../../api/types";
import { isAtLeast } from "../../live/home";
import { Field, Form } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { BROWSER_ZONE } from "../../ui/localTime";
import { withLabels } from "../../ui/names";
import { toast } from "../../ui/toasts";

const NEW = "new";

export const preview = (code: string) => ask<Schemas["ClaimPreview"]>("/claims/preview", { code });

/** Those to which this person may add a device. */
export async function loadHomes() {
  const lists = await Promise.all(["home", "building"].map((kind) => getAll<Home>("/homes", { kind })));
  return lists.flat().filter((each) => isAtLeast(each.role, "resident"));
}

interface ChoiceProps {
  id: string;
  label: string;
  value: string;
  options: (readonly [string, string])[];
  isRequired?: boolean;
  onChange: (value: string) => void;
}

function Choice({ id, label, value, options, isRequired, onChange }: ChoiceProps) {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} required={isRequired} onChange={(event) => onChange(event.currentTarget.value)}>
        {options.map(([choice, text]) => (
          <option value={choice}>{text}</option>
        ))}
      </select>
    </div>
  );
}

interface PlaceFormProps {
  code: string;
  name: string;
  homes: Home[];
  /** This person has claimed it meanwhile, as in another tab. */
  onTheirs: () => void;
}

export function PlaceForm({ code, name, homes: loaded, onTheirs }: PlaceFormProps) {
  const { query, route } = useLocation();
  const [homes, setHomes] = useState(loaded);
  // Among several none is chosen, so that a device does not land in the wrong one by oversight.
  const [homeId, setHomeId] = useState(homes.find((each) => each.id === query.home)?.id ?? (homes.length > 1 ? "" : (homes[0]?.id ?? NEW)));
  const [wantedRoom, setWantedRoom] = useState(query.room ?? "");
  const home = homes.find((each) => each.id === homeId);
  const loading = useLoad(async () => (home ? getAll<Room>(`/homes/${home.id}/rooms`) : []), [home]);
  const rooms = loading.data?.filter((each) => each.home_id === homeId) ?? [];
  const mayAddRoom = home ? isAtLeast(home.role, "member") : homeId === NEW;
  const roomOptions = [["", "No room"] as const, ...withLabels(rooms).map((each) => [each.id, each.label] as const), ...(mayAddRoom ? [[NEW, "A new room…"] as const] : [])];
  const roomId = roomOptions.some(([id]) => id === wantedRoom) ? wantedRoom : "";

  // A new home or room is chosen as soon as it exists, so that trying again after a refusal makes no second one.
  async function addHome(name: string) {
    const made = await asField("home_name", call<Home>("POST", "/homes", { name, timezone: BROWSER_ZONE }));
    setHomes([...homes, made]);
    setHomeId(made.id);
    return made;
  }

  async function addRoom(to: Home, name: string) {
    const made = await asField("room_name", call<Room>("POST", `/homes/${to.id}/rooms`, { name }));
    setWantedRoom(made.id);
    return made.id;
  }

  async function claim(text: (name: string) => string) {
    try {
      // Asked again, so that a code that was spent meanwhile leaves no empty home or room behind.
      if ((await preview(code)).device_id) return onTheirs();
      const to = home ?? (await addHome(text("home_name")));
      const room_id = roomId === NEW ? await addRoom(to, text("room_name")) : roomId || null;
      // Without a name, a second one of its type gets a number.
      const device = await call<Device>("POST", `/homes/${to.id}/claims`, { code, room_id, name: text("name") === name ? null : text("name") });
      toast(`${device.name} is now in ${to.name}.`);
      route(`/homes/${to.id}/devices/${device.id}`, true);
    } catch (error) {
      loading.reload();
      throw error;
    }
  }

  const homeOptions = withLabels(homes).map((each) => [each.id, each.kind === "building" ? `${each.label} (shared spaces)` : each.label] as const);
  return (
    <Form submit="Add device" onSubmit={claim}>
      {homes.length > 0 && <Choice id="home" isRequired label="Home" value={homeId} onChange={setHomeId} options={[...(homeId ? [] : [["", "Choose…"] as const]), ...homeOptions, [NEW, "A new home…"]]} />}
      {homeId === NEW && <Field name="home_name" label="Name of your home" initial={homes.length ? "" : "Home"} />}
      {homeId && <Choice id="room" label="Room" value={roomId} onChange={setWantedRoom} options={roomOptions} />}
      {loading.error && <Loaded from={loading}>{() => null}</Loaded>}
      {roomId === NEW && <Field name="room_name" label="Name of the room" />}
      <Field name="name" label="Name of the device" initial={name} />
      {home?.let_since && <p class="muted">{home.view.household ? "It will be the household's, and is released when you move out." : "This home is let. The device will be the owner's, and its residents can use it."}</p>}
      <p class="muted">You are signed in as {user.value!.email}.</p>
    </Form>
  );
}

/** The home, the room and the device each have a `name`, and a refusal must show beside the right one. */
function asField<T>(field: string, answer: Promise<T>) {
  return answer.catch((error) => {
    if (error instanceof ApiError) error.problem.errors.forEach((each) => each.field === "name" && (each.field = field));
    throw error;
  });
}
