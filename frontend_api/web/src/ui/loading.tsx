import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../api/client";
import { Notice } from "./basics";

export interface Loading<T> {
  data?: T;
  error?: string;
  reload: () => void;
}

/** Loads when `inputs` change, and again `everyMs` after each answer. Old data stays meanwhile. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], everyMs?: number): Loading<T> {
  const [result, setResult] = useState<{ data?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);
  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    load()
      .then(
        (data) => wanted && setResult({ data }),
        (error) => wanted && setResult((old) => ({ data: old.data, error: messageOf(error) })),
      )
      .finally(() => wanted && everyMs && (timer = setTimeout(reload, everyMs)));
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [...inputs, round, everyMs]);
  return { ...result, reload };
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children: (data: T) => ComponentChildren }) {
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
