import type { ComponentChildren } from "preact";
import { call, get } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Card } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";

export function AskFirst({ isOn, onChange, children }: { isOn: boolean; onChange?: (isOn: boolean) => unknown; children: ComponentChildren }) {
  return (
    <li>
      <span>
        Ask before updating
        <small>{children}</small>
      </span>
      {onChange ? <button role="switch" aria-checked={isOn} aria-label="Ask before updating" onClick={() => onChange(!isOn)} /> : <span class={isOn ? "badge good" : "badge"}>{isOn ? "On" : "Off"}</span>}
    </li>
  );
}

export function FirmwareSettings() {
  const live = useHome();
  const path = `${live.path}/firmware-settings`;
  const loading = useLiveLoad(() => get<Schemas["FirmwareSettings"]>(path), [path], (message) => isOutdated(message, "firmware"));
  const { let_since: letSince, view } = live.home.value!;
  const whose = !letSince ? "all devices" : view.household ? "your household's devices" : "the owner's devices";
  return (
    <Card title="Firmware updates">
      <Loaded from={loading}>
        {({ ask_first: asksFirst }) => (
          <ul class="rows">
            <AskFirst isOn={asksFirst} onChange={(isOn) => call("PATCH", path, { ask_first: isOn }).catch(toastError).finally(loading.reload)}>
              For {whose} that their makers update through this server, also those added later. A device's own page can make an exception.
            </AskFirst>
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
