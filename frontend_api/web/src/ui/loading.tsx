import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { ApiError, errorMessage, isTransient, resumptions } from "../api/client";
import { Notice } from "./basics";

const RETRY_AFTER_MS = 2000;

/** The page already says that there is no connection, so its parts do not. */
export const OutageIsShown = createContext(false);

export interface LoadState<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

/** Loads when `deps` change, `pollMs` after each response, and until a busy server answers. Old data stays meanwhile, unless it is now refused or gone. */
export function useLoad<T>(load: () => Promise<T>, deps: unknown[], pollMs?: number): LoadState<T> {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const [reloadCount, setReloadCount] = useState(0);
  const reload = () => setReloadCount((count) => count + 1);
  useEffect(() => {
    let active = true;
    let timer: number | undefined;
    let againMs = pollMs;
    load()
      .then(
        (data) => active && setResult({ data }),
        (error) => {
          if (isTransient(error)) againMs = RETRY_AFTER_MS * (1 + Math.random());
          const isLost = error instanceof ApiError && [403, 404].includes(error.problem.status);
          if (active) setResult((old) => ({ data: isLost ? undefined : old.data, error: errorMessage(error) }));
        },
      )
      .finally(() => active && againMs && (timer = setTimeout(reload, againMs)));
    return () => {
      active = false;
      clearTimeout(timer);
    };
  }, [...deps, reloadCount, pollMs, pollMs && resumptions.value]);
  return { ...result, reload };
}

export function Loaded<T>({ from, children }: { from: LoadState<T>; children: (data: T) => ComponentChildren }) {
  const error = useContext(OutageIsShown) ? undefined : from.error;
  return (
    <>
      {error && (
        <Notice>
          {error}{" "}
          <button class="link" onClick={from.reload}>
            Try again
          </button>
        </Notice>
      )}
      {from.data !== undefined ? children(from.data) : !error && <p class="muted">Loading…</p>}
    </>
  );
}
