import { useEffect } from "preact/hooks";
import type { LiveMessage } from "../../api/types";
import { useHome } from "../../live/home";
import { type Loading, useLoad } from "../../ui/loading";

const GATHER_MS = 400;

/** Like `useLoad`, and loads again after the live messages that concern it. A burst counts once. */
export function useFollowed<T>(load: () => Promise<T>, inputs: unknown[], concerns: (message: LiveMessage) => boolean): Loading<T> {
  const live = useHome();
  const loading = useLoad(load, [live, ...inputs]);
  useEffect(() => {
    let timer: number | undefined;
    const stop = live.listen((message) => {
      if (timer || !(message.type === "snapshot" || concerns(message))) return;
      timer = setTimeout(() => {
        timer = undefined;
        loading.reload();
      }, GATHER_MS);
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [live, ...inputs]);
  return loading;
}
