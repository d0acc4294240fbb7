/**
 * Ends a `switch` over a union, so that a forgotten case fails `tsc`.
 *
 * It returns `fallback` and does not throw: a tab that stays open through an upgrade can get values that this build does not know.
 */
export function assertNever<T>(_unhandled: never, fallback: T): T {
  return fallback;
}
