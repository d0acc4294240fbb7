import { useLayoutEffect, useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { isMqtt } from "../../devices/describe";
import { isLocking } from "../../devices/locks";
import { useHome } from "../../live/home";
import { Card, Notice } from "../../ui/basics";
import { toastError } from "../../ui/toasts";
import { deviceOptions } from "../automations/describe";
import { deviceIn } from "../automations/model";

type Settings = Schemas["MqttExport"];

const LABEL = "Show this home to Home Assistant";

const needsChoosing = ({ properties }: Device) => properties.some((each) => each.writable && isLocking(each));

/** Whether the home's other devices are announced to Home Assistant, and which locks with them. */
export function Export({ path, stored, onChange }: { path: string; stored: Settings; onChange: () => void }) {
  const live = useHome();
  // The locks are sent as one list, so each change must build on the answer to the last.
  const [{ enabled, lock_ids }, setSettings] = useState(stored);
  const [isBusy, setBusy] = useState(false);
  useLayoutEffect(() => setSettings(stored), [stored]);
  async function change(patch: Partial<Settings>) {
    if (isBusy) return;
    setBusy(true);
    await call<Settings>("PATCH", path, patch).then(setSettings, toastError);
    setBusy(false);
    onChange();
  }
  const { let_since, view } = live.home.value!;
  const isOwnersInLetHome = !!let_since && !view?.household;
  // The other side of a tenancy has a broker of its own.
  function cameByMqtt({ hub_id }: Device) {
    const parent = deviceIn(live, hub_id ?? undefined);
    return !!parent && isMqtt(parent) && live.mayEdit(parent);
  }
  const locks = [...live.devices.value.values()].map((each) => each.peek()).filter((each) => lock_ids.includes(each.id) || (needsChoosing(each) && !cameByMqtt(each) && !(isOwnersInLetHome && each.household)));
  return (
    <Card title="Home Assistant">
      {isOwnersInLetHome && <Notice>While the home is let, this shows nothing and takes no commands. What is set here applies after the move-out.</Notice>}
      <ul class="rows" aria-busy={isBusy}>
        <li>
          <span>
            {LABEL}
            <small>Whatever connects with this password can then see and control the home's other devices. Locks are left out unless you choose them.</small>
          </span>
          <button role="switch" aria-checked={enabled} aria-label={LABEL} onClick={() => change({ enabled: !enabled })} />
        </li>
        {deviceOptions(live, locks).map(([id, name]) => {
          const isChosen = lock_ids.includes(id);
          const toggle = () => change({ lock_ids: isChosen ? lock_ids.filter((each) => each !== id) : [...lock_ids, id] });
          return (
            <li key={id}>
              <span>
                {name}
                <small>{!isChosen ? "Left out." : enabled ? "Whatever has the password can open it." : "Included once the home is shown."}</small>
              </span>
              <button role="switch" aria-checked={isChosen} aria-label={`Include ${name}`} onClick={toggle} />
            </li>
          );
        })}
      </ul>
      {!isOwnersInLetHome && (
        <p class="muted">
          {view?.household ? "Your household's MQTT devices" : "Devices that came by MQTT"} need no switch: every client sees their messages and can command them, locks too.
        </p>
      )}
    </Card>
  );
}
