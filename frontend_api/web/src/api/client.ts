import { signal } from "@preact/signals";
import type { Problem, User } from "./types";

export const API = "/api/v1";
const MAX_ATTEMPTS = 3;
// Longer than any response takes, so only a dead connection times out.
const REQUEST_TIMEOUT_MS = 15_000;
const REPEAT_WITHIN_MS = 2 * 60_000;
const UNREACHABLE = "The server cannot be reached. Check your connection and try again.";
const OUTCOME_UNKNOWN = "The server did not answer, so this may or may not have happened. It is safe to try again.";

/** Who is signed in: `null` for nobody, `undefined` until that is known. */
export const user = signal<User | null | undefined>(undefined);

export class ApiError extends Error {
  constructor(readonly problem: Pick<Problem, "status" | "code" | "detail" | "errors">) {
    super(problem.detail);
  }
}

/** The same request may well succeed a little later. */
export const isTransient = (error: unknown) => error instanceof ApiError && (error.problem.status >= 500 || error.problem.status === 429);

export const isOutcomeUnknown = (error: unknown) => error instanceof ApiError && error.problem.code === "outcome_unknown";

/** The latest write, if its outcome is unknown. When the person repeats it, it keeps its key. */
let unresolved: { request: string; key: string; at: number } | undefined;

// crypto.randomUUID exists only on HTTPS and localhost, and a phone on the LAN has neither.
export function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}

/** A call whose outcome is unknown is retried under one idempotency key, so it takes effect once. */
export async function call<T = void>(method: string, path: string, body?: unknown, ownKey?: string): Promise<T> {
  if (method === "GET") return send(method, path, body);
  const request = JSON.stringify([method, path, body]);
  const earlier = unresolved?.request === request && Date.now() < unresolved.at + REPEAT_WITHIN_MS ? unresolved : undefined;
  const key = ownKey ?? earlier?.key ?? newIdempotencyKey();
  unresolved = undefined;
  try {
    return await send(method, path, body, key);
  } catch (error) {
    if (isOutcomeUnknown(error) || (earlier && isTransient(error))) unresolved = { request, key, at: Date.now() };
    throw error;
  }
}

async function send<T>(method: string, path: string, body: unknown, key?: string): Promise<T> {
  const headers: Record<string, string> = { "X-Requested-With": "app" };
  if (key) headers["Idempotency-Key"] = key;
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let unanswered = false;
  for (let attempt = 1; ; attempt++) {
    const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    const response = await fetch(API + path, request).catch(() => null);
    if (response?.ok) return response.status === 204 ? (undefined as T) : response.json();
    const problem = (await response?.json().catch(() => null)) ?? { status: 503, code: "unavailable", errors: [] };
    unanswered ||= problem.code === "unavailable";
    if (attempt < MAX_ATTEMPTS && problem.status === 503) {
      const waitMs = Math.max(500 * attempt, 1000 * Number(response?.headers.get("Retry-After")) || 0);
      await new Promise((resolve) => setTimeout(resolve, waitMs * (1 + Math.random() / 2)));
      continue;
    }
    if (problem.code === "unauthenticated") user.value = null;
    if (problem.code === "unavailable") problem.detail = UNREACHABLE;
    if (key && unanswered && problem.status === 503) Object.assign(problem, { code: "outcome_unknown", detail: OUTCOME_UNKNOWN });
    throw new ApiError(problem);
  }
}

export const get = <T>(path: string) => call<T>("GET", path);

export interface Page<T> {
  items: T[];
  next: string | null;
}

/** Every item of a list, through all its pages. */
export async function getAll<T>(path: string, query: Record<string, string> = {}): Promise<T[]> {
  const items: T[] = [];
  const parameters = new URLSearchParams({ ...query, limit: "1000" });
  for (;;) {
    const page = await get<Page<T>>(`${path}?${parameters}`);
    items.push(...page.items);
    if (page.next === null) return items;
    parameters.set("cursor", page.next);
  }
}

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));
