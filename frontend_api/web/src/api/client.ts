import { signal } from "@preact/signals";
import type { Problem, User } from "./types";

export const API = "/api/v1";
const MAX_ATTEMPTS = 3;
// Longer than any response takes, so only a dead connection times out.
const REQUEST_TIMEOUT_MS = 15_000;

/** Who is signed in: `null` for nobody, `undefined` until that is known. */
export const user = signal<User | null | undefined>(undefined);

export class ApiError extends Error {
  constructor(readonly problem: Pick<Problem, "status" | "code" | "detail" | "errors">) {
    super(problem.detail);
  }
}

// crypto.randomUUID exists only on HTTPS and localhost, and a phone on the LAN has neither.
function newIdempotencyKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}

/** A call whose outcome is unknown is retried under one idempotency key, so it takes effect once. */
export async function call<T = void>(method: string, path: string, body?: unknown): Promise<T> {
  const headers: Record<string, string> = { "X-Requested-With": "app" };
  if (method !== "GET") headers["Idempotency-Key"] = newIdempotencyKey();
  if (body !== undefined) headers["Content-Type"] = "application/json";
  for (let attempt = 1; ; attempt++) {
    const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) };
    const response = await fetch(API + path, request).catch(() => null);
    if (response?.ok) return response.status === 204 ? (undefined as T) : response.json();
    if (attempt < MAX_ATTEMPTS && (!response || response.status === 503)) {
      await new Promise((resolve) => setTimeout(resolve, 500 * attempt));
      continue;
    }
    const problem = (await response?.json().catch(() => null)) ?? {
      status: 503,
      code: "unavailable",
      detail: "The server cannot be reached. Check your connection and try again.",
      errors: [],
    };
    if (problem.code === "unauthenticated") user.value = null;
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
