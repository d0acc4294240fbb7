import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { errorMessage } from "../api/client";
import { Notice } from "./basics";

export interface LoadState<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

/** Loads when `deps` change, and again `pollMs` after each response. Old data stays meanwhile. */
export function useLoad<T>(load: () => Promise<T>, deps: unknown[], pollMs?: number): LoadState<T> {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const [reloadCount, setReloadCount] = useState(0);
  const reload = () => setReloadCount((count) => count + 1);
  useEffect(() => {
    let active = true;
    let timer: number | undefined;
    load()
      .then(
        (data) => active && setResult({ data }),
        (error) => active && setResult((old) => ({ data: old.data, error: errorMessage(error) })),
      )
      .finally(() => active && pollMs && (timer = setTimeout(reload, pollMs)));
    return () => {
      active = false;
      clearTimeout(timer);
    };
  }, [...deps, reloadCount, pollMs]);
  return { ...result, reload };
}

export function Loaded<T>({ from, children }: { from: LoadState<T>; children: (data: T) => ComponentChildren }) {
  return (
    <>
      {from.error && (
        <Notice>
          {from.error}{" "}
          <button class="link" onClick={from.reload}>
            Try again
          </button>
        </Notice>
      )}
      {from.data !== undefined ? children(from.data) : !from.error && <p class="muted">Loading…</p>}
    </>
  );
}
