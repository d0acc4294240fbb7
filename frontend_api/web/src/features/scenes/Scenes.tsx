import { mdiDeleteOutline, mdiPaletteOutline, mdiPencilOutline, mdiPlay, mdiPlus } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Device, State } from "../../api/types";
import { isLocking } from "../../devices/locks";
import { type LiveHome, useHome } from "../../live/home";
import { EmptyState, Icon, Notice, PageHeader } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { openFormDialog } from "../../ui/dialogs";
import { Loaded } from "../../ui/loading";
import { Menu } from "../../ui/Menu";
import { NameField } from "../../ui/NameField";
import type { Labelled } from "../../ui/names";
import { toastError } from "../../ui/toasts";
import { deviceName, valuesText } from "../automations/describe";
import { devicesIn, showsActivity } from "../automations/model";
import { SideBadge } from "../automations/SideBadge";
import { previewCapture, runScene, type Scene, type SceneRun, useScenes } from "./model";
import { LiveRun } from "./Outcomes";
import { RepairNotice } from "./Repair";

const MAX_SETTINGS_SHOWN = 6;

export default function Scenes() {
  const live = useHome();
  const scenes = useScenes();
  const advice = showsActivity(live) ? "Set your lights and heating as you like them, then press Capture now." : "Press New scene, and choose the devices and their settings.";
  return (
    <>
      <PageHeader title="Scenes" subtitle="Set several devices with one press">
        {live.hasRole("resident") && (
          <>
            {showsActivity(live) && <button onClick={() => capture(live, scenes.data ?? []).catch(toastError)}>Capture now</button>}
            <a class="button primary" href={`${live.path}/scenes/new`}>
              <Icon path={mdiPlus} /> New scene
            </a>
          </>
        )}
      </PageHeader>
      <Loaded from={scenes}>
        {(items) =>
          items.length === 0 ? (
            <EmptyState icon={mdiPaletteOutline} title="No scenes yet">
              <p>{live.hasRole("resident") ? advice : "They show here as soon as a member makes one."}</p>
            </EmptyState>
          ) : (
            <ul class="card-grid">
              {items.map((scene) => (
                <SceneCard key={scene.id} scene={scene} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </>
  );
}

function SceneCard({ scene }: { scene: Labelled<Scene> }) {
  const live = useHome();
  const { route } = useLocation();
  const [run, setRun] = useState<SceneRun>();
  const hidden = scene.devices.length - MAX_SETTINGS_SHOWN;
  const path = `/scenes/${scene.id}`;
  const remove = () => confirmChange({ title: `Delete ${scene.label}?`, path, text: "The devices stay as they are.", submit: "Delete", make: () => call("DELETE", path) });
  return (
    <li class="card">
      <header>
        <h2>{scene.label}</h2>
        <SideBadge of={scene} />
        {live.mayControl && (
          <button class="scene-button" aria-label={`Run ${scene.label}`} disabled={!scene.devices.length} onClick={() => runScene(scene).then(setRun, toastError)}>
            <Icon path={mdiPlay} /> Run
          </button>
        )}
        {live.mayEdit(scene) && (
          <Menu
            label={`More for ${scene.label}`}
            items={[
              { label: "Edit", icon: mdiPencilOutline, onSelect: () => route(`${live.path}/scenes/${scene.id}`) },
              { label: "Delete", icon: mdiDeleteOutline, onSelect: remove, danger: true },
            ]}
          />
        )}
      </header>
      {!scene.devices.length && <Notice>It has no devices left.</Notice>}
      {scene.needs_repair && <RepairNotice scene={scene} />}
      {run ? (
        <LiveRun run={run} />
      ) : (
        <ul class="outcomes">
          {scene.devices.slice(0, MAX_SETTINGS_SHOWN).map(({ device_id, set }) => (
            <li>
              {deviceName(live, device_id)}: {valuesText(live, device_id, set as State)}
            </li>
          ))}
          {hidden > 0 && <li class="muted">and {hidden} more</li>}
        </ul>
      )}
    </li>
  );
}

async function capture(live: LiveHome, scenes: Scene[]) {
  const settings = new Map((await previewCapture(live)).map((each) => [each.device_id, each.set as State]));
  const devices = devicesIn(live).filter((each) => settings.has(each.id));
  const setsALock = (device: Device) => device.properties.some((each) => isLocking(each) && each.key in settings.get(device.id)!);
  const fields = (
    <>
      <NameField noun="scene" among={scenes} />
      <fieldset>
        <legend>Devices, as they are now</legend>
        {devices.length === 0 && <p class="muted">No device has reported anything that can be set.</p>}
        {devices.map((device) => (
          <label class="check">
            {/* A lock is only ever included on purpose. */}
            <input type="checkbox" name={device.id} defaultChecked={!setsALock(device)} />
            <span>
              {deviceName(live, device.id)} <span class="muted">{valuesText(live, device.id, settings.get(device.id)!)}</span>
            </span>
          </label>
        ))}
      </fieldset>
    </>
  );
  openFormDialog("Capture a scene", "Capture", fields, async (text) => {
    const device_ids = devices.map((each) => each.id).filter((id) => text(id));
    if (!device_ids.length) throw new Error("Choose at least one device.");
    await call("POST", `${live.path}/scenes/capture`, { name: text("name"), device_ids });
  });
}
