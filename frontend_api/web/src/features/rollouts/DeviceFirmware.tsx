import { useEffect } from "preact/hooks";
import { call, get } from "../../api/client";
import type { Device, Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { isOutdated, useLiveLoad } from "../../live/useLiveLoad";
import { Card, DateTime } from "../../ui/basics";
import { Loaded } from "../../ui/loading";
import { toastError } from "../../ui/toasts";
import { AskFirst } from "./FirmwareSettings";
import "./rollouts.css";

type Firmware = Schemas["DeviceFirmware"];
type Update = Schemas["DeviceUpdate"];

// A roll-out's start concerns every home of a fleet, and is announced to none.
const LOOK_AGAIN_MS = 10_000;
const ENDED: Update["status"][] = ["succeeded", "failed", "cancelled"];
const HEADLINES: Record<Update["status"], (version: string, isOnline: boolean) => string> = {
  needs_approval: (version) => `Version ${version} is available`,
  waiting: (version) => `Version ${version} will be installed when its turn comes`,
  on_hold: (version) => `Its maker has put version ${version} on hold`,
  offered: (version) => `Version ${version} is on its way`,
  downloading: (version, isOnline) => (isOnline ? `Downloading version ${version}` : `It went offline while it was downloading version ${version}`),
  installing: (version) => `Installing version ${version}`,
  succeeded: (version) => `Updated to version ${version}`,
  failed: (version) => `The update to version ${version} failed`,
  cancelled: (version) => `The update to version ${version} was withdrawn`,
};

export default function DeviceFirmware({ device }: { device: Device }) {
  // Its buyer may want to choose before it first connects.
  return device.firmware_version || device.claimed ? <Section device={device} /> : null;
}

function Section({ device }: { device: Device }) {
  const live = useHome();
  const path = `/devices/${device.id}/firmware`;
  const loading = useLiveLoad(
    // Kept together, or a restart to install would look like a broken download until the reload.
    async () => ({ ...(await get<Firmware>(path)), isOnline: device.online }),
    [path, device.firmware_version, device.online],
    (message) => isOutdated(message, "firmware"),
    // A home is told only of the steps of an offer, not of a pause.
    ({ update }) => !!update && !ENDED.includes(update.status),
  );
  useEffect(() => {
    const timer = setInterval(loading.reload, LOOK_AGAIN_MS);
    return () => clearInterval(timer);
  }, []);
  const change = (method: string, to: string, body: object) => call(method, to, body).catch(toastError).finally(loading.reload);
  const mayEdit = live.mayEdit(device);
  return (
    <Card title="Firmware">
      <Loaded from={loading}>
        {({ version, ask_first: asksFirst, update, isOnline }) => (
          <ul class="rows">
            <li>
              <span>Version</span>
              {version ? <strong>{version}</strong> : <span class="muted">Not reported yet</span>}
            </li>
            {update && (
              <li class="firmware-update">
                <span>
                  <span role="status">{HEADLINES[update.status](update.version, isOnline)}</span>
                  {update.message && <small class="error">{update.message}</small>}
                  {update.ended_at && (
                    <small>
                      <DateTime at={update.ended_at} />
                    </small>
                  )}
                </span>
                {update.status === "needs_approval" &&
                  (mayEdit ? (
                    <button class="primary" onClick={() => change("POST", `${path}/approval`, { firmware_id: update.firmware_id })}>
                      Approve
                    </button>
                  ) : (
                    <span class="badge warn">{live.home.value!.let_since ? `Needs ${device.household ? "a resident's" : "the owner's"} approval` : "Needs a member's approval"}</span>
                  ))}
                {update.notes && <small class="firmware-notes">{update.notes}</small>}
              </li>
            )}
            {live.home.value!.kind !== "fleet" && (
              <AskFirst isOn={asksFirst} onChange={mayEdit ? (isOn) => change("PATCH", path, { ask_first: isOn }) : undefined}>
                {asksFirst ? "A new update waits here until it is approved." : "Any update from its maker installs by itself."} The device restarts for each.
              </AskFirst>
            )}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
