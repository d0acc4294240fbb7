import { mdiPlay } from "@mdi/js";
import { useHome } from "../../live/home";
import { Icon } from "../../ui/basics";
import { openDialog } from "../../ui/dialogs";
import { complain } from "../../ui/toasts";
import { runScene, type Scene, useScenes } from "./running";
import "./scenes.css";

const MOST_SHOWN = 6;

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
  if (!scenes.length || !live.allows("guest")) return null;
  return (
    <div class="actions" role="group" aria-label="Scenes">
      {scenes.slice(0, MOST_SHOWN).map((scene) => (
        <button key={scene.id} class="scene-button" aria-label={`Run ${scene.name}`} onClick={() => runAndShow(scene).catch(complain)}>
          <Icon path={mdiPlay} />
          <span>{scene.name}</span>
        </button>
      ))}
    </div>
  );
}
