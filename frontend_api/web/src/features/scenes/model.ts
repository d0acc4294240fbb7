import { call, getAll } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { useLiveLoad } from "../../live/useLiveLoad";

export type Scene = Schemas["Scene"];
export type SceneRun = Schemas["SceneRun"];

export const runScene = (scene: Scene) => call<SceneRun>("POST", `/scenes/${scene.id}/runs`);

export function useScenes() {
  const live = useHome();
  return useLiveLoad(() => getAll<Scene>(`${live.path}/scenes`), [], ({ type }) => type === "scene");
}
