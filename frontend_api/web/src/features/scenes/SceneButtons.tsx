import { mdiPlay } from "@mdi/js";
import { useHome } from "../../live/home";
import { Icon } from "../../ui/basics";
import { openDialog } from "../../ui/dialogs";
import { toastError } from "../../ui/toasts";
import { runScene, type Scene, useScenes } from "./model";
import "./scenes.css";

const MAX_BUTTONS = 6;

async function runAndShow(scene: Scene) {
  const [run, { LiveRun }] = await Promise.all([runScene(scene), import("./Outcomes")]);
  openDialog(
    scene.name,
    <div class="stack">
      <LiveRun run={run} />
    </div>,
  );
}

/** On the home page. */
export function SceneButtons() {
  const live = useHome();
  const scenes = useScenes().data ?? [];
  if (!scenes.length || !live.hasRole("guest")) return null;
  return (
    <div class="actions" role="group" aria-label="Scenes">
      {scenes.slice(0, MAX_BUTTONS).map((scene) => (
        <button key={scene.id} class="scene-button" aria-label={`Run ${scene.name}`} onClick={() => runAndShow(scene).catch(toastError)}>
          <Icon path={mdiPlay} />
          <span>{scene.name}</span>
        </button>
      ))}
    </div>
  );
}
