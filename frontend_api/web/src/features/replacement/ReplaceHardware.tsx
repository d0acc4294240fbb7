import { call, get } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { isMqtt } from "../../devices/describe";
import { showToken } from "../../devices/dialogs";
import { type LiveHome, useHome } from "../../live/home";
import { Card } from "../../ui/basics";
import { ConsequenceList, Preview } from "../../ui/consequences";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { toast, toastError } from "../../ui/toasts";

function moveOntoAnother(live: LiveHome, device: Device) {
  const path = `/devices/${device.id}`;
  const others = [...live.devices.value.values()].map((each) => each.peek()).filter((each) => each.hub_id && live.mayEdit(each) && each.id !== device.id);
  const parent = live.devices.value.get(device.hub_id!)?.peek();
  const preview = new Preview();
  const ask = (id: string) => (id ? get<Schemas["Consequences"]>(`${path}/consequences?replaced_by=${id}`) : undefined);
  const fields = (
    <>
      <p>{parent && isMqtt(parent) ? "Connect the new hardware first." : "Pair the new hardware with the hub first."} The one that you choose becomes {device.name}.</p>
      <div onChange={(event) => preview.show(ask((event.target as HTMLSelectElement).value)).catch(toastError)}>
        <Field name="device_id" label="New hardware" options={[["", "Choose…"], ...others.reverse().map((each) => [each.id, each.name] as const)]} />
      </div>
      <ConsequenceList preview={preview} />
    </>
  );
  async function replace(text: (name: string) => string) {
    const device_id = text("device_id");
    if (!device_id) throw new Error("Choose the new hardware.");
    await preview.requireSeen(ask(device_id));
    await call("POST", `${path}/replacement`, { device_id });
    toast(`${device.name} now uses the new hardware.`);
  }
  openFormDialog(`Replace ${device.name}`, "Replace", fields, replace, true);
}

function giveNewToken(live: LiveHome, device: Device) {
  const text = "You get a new token for the new hardware, which should be the same kind of device. The old hardware is cut off at once.";
  const fields = (
    <>
      <p>{text}</p>
      {device.serial && <Field name="serial" label="Serial number of the new hardware" optional hint={`It replaces ${device.serial}`} />}
    </>
  );
  async function replace(entered: (name: string) => string) {
    const path = `/devices/${device.id}`;
    // First, so that a refusal cuts nothing off, and nothing comes between the token and its dialog.
    if (device.serial) await call("PATCH", path, { serial: entered("serial").trim() || null });
    showToken(live, await call<Schemas["DeviceWithToken"]>("POST", `${path}/token`));
  }
  openFormDialog(`Replace ${device.name}`, "Replace", fields, replace, true);
}

export default function ReplaceHardware({ device }: { device: Device }) {
  const live = useHome();
  if (!live.mayEdit(device) || ["template", "fleet"].includes(live.home.value!.kind) || device.claimed || device.virtual || isMqtt(device)) return null;
  return (
    <Card title="Hardware" action={<button onClick={() => (device.hub_id ? moveOntoAnother : giveNewToken)(live, device)}>Replace hardware</button>}>
      <p class="muted">If it breaks, put a new one in its place. The name, rules and history stay.</p>
    </Card>
  );
}
