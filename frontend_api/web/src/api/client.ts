import { signal } from "@preact/signals";
import type { Problem, User } from "./types";

export const API = "/api/v1";
const MAX_ATTEMPTS = 3;
// Longer than any response takes, so only a dead connection times out.
const REQUEST_TIMEOUT_MS = 15_000;
const REPEAT_WITHIN_MS = 2 * 60_000;
const UNREACHABLE = "The server cannot be reached. Check your connection and try again.";
const OUTCOME_UNKNOWN = "The server did not answer, so this may or may not have happened. It is safe to try again.";
const UNEXPECTED = "Something went wrong in the app. Reload the page and try again.";
const WHO_AM_I = "/auth/me";

/** Who is signed in: `null` for nobody, `undefined` until that is known. */
export const user = signal<User | null | undefined>(undefined);

/** Counts this tab's successful writes. */
export const writeCount = signal(0);

/** Counts the times that the server answered after an outage or a sleep. What was loaded before may be old. */
export const resumptions = signal(0);

export class ApiError extends Error {
  constructor(readonly problem: Pick<Problem, "status" | "code" | "detail" | "errors">) {
    super(problem.detail);
  }
}

/** The same request may well succeed a little later. */
export const isTransient = (error: unknown) => error instanceof ApiError && (error.problem.status >= 500 || error.problem.status === 429);

export const hasCode = (error: unknown, ...codes: string[]) => error instanceof ApiError && codes.includes(error.problem.code);

export const isOutcomeUnknown = (error: unknown) => hasCode(error, "outcome_unknown");

/** Asks whose session the cookie now holds. If that fails, the next request finds out. */
export const refreshUser = () => get<User>(WHO_AM_I).then((found) => void (user.value = found), () => {});

/** The latest write, if its outcome is unknown. When the person repeats it, it keeps its key. */
let unresolved: { request: string; key: string; at: number } | undefined;

/** The latest write, until it is answered. An impatient second press waits for the same answer. */
let underWay: { request: string; answer: Promise<unknown> } | undefined;

// crypto.randomUUID exists only on HTTPS and localhost, and a phone on the LAN has neither.
export function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}

/** A call whose outcome is unknown is retried under one idempotency key, so it takes effect once. */
export async function call<T = void>(method: string, path: string, body?: unknown, ownKey?: string, headers?: Record<string, string>): Promise<T> {
  if (method === "GET") return send(method, path).then(contentOf<T>);
  const request = JSON.stringify([method, path, body]);
  if (!ownKey && underWay?.request === request) return underWay.answer as Promise<T>;
  const earlier = unresolved?.request === request && Date.now() < unresolved.at + REPEAT_WITHIN_MS ? unresolved : undefined;
  const key = ownKey ?? earlier?.key ?? newIdempotencyKey();
  unresolved = undefined;
  const answer = send(method, path, body, { ...headers, "Idempotency-Key": key }).then(contentOf<T>);
  underWay = { request, answer };
  try {
    const result = await answer;
    writeCount.value++;
    return result;
  } catch (error) {
    if (isOutcomeUnknown(error) || (earlier && isTransient(error))) unresolved = { request, key, at: Date.now() };
    throw error;
  } finally {
    if (underWay?.answer === answer) underWay = undefined;
  }
}

const contentOf = async <T>(response: Response): Promise<T> => (response.status === 204 ? (undefined as T) : response.json());

async function send(method: string, path: string, body?: unknown, ownHeaders?: Record<string, string>): Promise<Response> {
  const headers: Record<string, string> = { "X-Requested-With": "app", ...ownHeaders };
  // Another tab may have put someone else's session in the cookie. The server then refuses.
  const userId = user.peek()?.id;
  if (userId && path !== WHO_AM_I) headers["X-Expected-User"] = userId;
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let unanswered = false;
  for (let attempt = 1; ; attempt++) {
    const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    const response = await fetch(API + path, request).catch(() => null);
    if (response?.ok) return response;
    const problem = (await response?.json().catch(() => null)) ?? { status: 503, code: "unavailable", errors: [] };
    unanswered ||= problem.code === "unavailable";
    if (attempt < MAX_ATTEMPTS && problem.status === 503) {
      const waitMs = Math.max(500 * attempt, 1000 * Number(response?.headers.get("Retry-After")) || 0);
      await new Promise((resolve) => setTimeout(resolve, waitMs * (1 + Math.random() / 2)));
      continue;
    }
    if (problem.code === "unauthenticated" && user.peek()?.id === userId) user.value = null;
    if (["other_user", "second_factor_setup_required"].includes(problem.code)) void refreshUser();
    if (problem.code === "unavailable") problem.detail = UNREACHABLE;
    if ("Idempotency-Key" in headers && unanswered && problem.status === 503) Object.assign(problem, { code: "outcome_unknown", detail: OUTCOME_UNKNOWN });
    throw new ApiError(problem);
  }
}

export const get = <T>(path: string) => call<T>("GET", path);

/** A read whose question needs a body. It changes nothing, so it is no write to repeat. */
export const ask = <T>(path: string, body: unknown) => send("POST", path, body).then(contentOf<T>);

export async function getWithEtag<T>(path: string): Promise<[T, string]> {
  const response = await send("GET", path);
  return [await response.json(), response.headers.get("ETag") ?? "*"];
}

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

/** The app throws a plain `Error` with words for a person. Other kinds, such as a `RangeError`, are the browser's. */
export const errorMessage = (error: unknown) => (error instanceof Error && error.name === "Error" ? error.message : UNEXPECTED);
