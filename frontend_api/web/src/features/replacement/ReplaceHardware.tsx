import { call } from "../../api/client";
import type { Device } from "../../api/types";
import { useHome } from "../../live/home";
import { Card } from "../../ui/basics";
import { openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { toast } from "../../ui/toasts";

/** For a device behind a hub. One with a token of its own only needs a new token. */
export function ReplaceHardware({ device }: { device: Device }) {
  const live = useHome();
  if (!device.hub_id || !live.hasRole("member")) return null;
  const newestFirst = [...live.devices.value.values()]
    .map((each) => each.peek())
    .filter((each) => each.hub_id && each.id !== device.id)
    .reverse();
  const fields = (
    <>
      <Field name="device_id" label="New hardware" options={newestFirst.map((each) => [each.id, each.name])} />
      <p>The one that you choose becomes {device.name}. Its own entry is deleted, with whatever history it has so far.</p>
    </>
  );
  async function replace(text: (name: string) => string) {
    await call("POST", `/devices/${device.id}/replacement`, { device_id: text("device_id") });
    toast(`${device.name} now uses the new hardware.`);
  }
  const button = <button onClick={() => openFormDialog(`Replace ${device.name}`, "Replace", fields, replace, true)}>Replace hardware</button>;
  return (
    <Card title="Hardware" action={newestFirst.length > 0 && button}>
      <p class="muted">If it breaks, pair a new one with the hub and put it in this one's place. The name, rules and history stay.</p>
    </Card>
  );
}
