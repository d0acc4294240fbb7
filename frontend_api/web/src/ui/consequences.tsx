// Says what a deletion or a change would do to other things, before it is made.
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { get } from "../api/client";
import type { Schemas } from "../api/types";
import "./consequences.css";
import { openFormDialog } from "./dialogs";
import { toastError } from "./toasts";

export type Consequence = Schemas["Consequence"];
type Consequences = Schemas["Consequences"];

const NONE: Consequences = { items: [], more: 0 };
const NOUNS: Record<Consequence["kind"], string> = {
  home: "Home", member: "Person", invitation: "Invitation", device: "Device", scene: "Scene", automation: "Automation", webhook: "Webhook", ntfy: "Phone", job: "File",
};

const keyOf = (each: Consequence) => `${each.id} ${each.effect}`;

/** What a person has been shown. Nothing is done while the server knows of more. */
export class Preview {
  readonly shown = signal(NONE);
  private loads = 0;

  /** Without an answer, nothing is affected. */
  async show(answer?: Promise<Consequences>) {
    const load = ++this.loads;
    const latest = (await answer) ?? NONE;
    if (load === this.loads) this.shown.value = latest;
    return latest;
  }

  async requireSeen(answer?: Promise<Consequences>) {
    const seen = new Set(this.shown.peek().items.map(keyOf));
    const { items } = await this.show(answer);
    if (items.some((each) => !seen.has(keyOf(each)))) throw new Error("Nothing was changed yet. Read what this affects, and press again to go ahead.");
  }
}

export function ConsequenceList({ preview, choice }: { preview: Preview; choice?: (item: Consequence) => ComponentChildren }) {
  const { items, more } = preview.shown.value;
  if (!items.length) return null;
  return (
    <ul class="consequences" aria-label="What this affects" tabIndex={0}>
      {items.map((each) => (
        <li key={keyOf(each)}>
          <b>{each.name}</b> <span class="badge">{NOUNS[each.kind]}</span>
          <small class={each.effect === "broken" ? "error" : "muted"}>{each.detail}</small>
          {choice?.(each)}
        </li>
      ))}
      {more > 0 && <li class="muted">and {more} more</li>}
    </ul>
  );
}

interface Change {
  title: string;
  /** The API's path of the thing. */
  path: string;
  text?: string;
  submit: string;
  fields?: ComponentChildren;
  choice?: (item: Consequence) => ComponentChildren;
  /** It can be undone, so it needs no question unless it affects something. */
  isReversible?: boolean;
  make: (text: (name: string) => string, affected: Consequence[]) => Promise<unknown>;
}

export async function confirmChange({ title, path, text, submit, fields, choice, isReversible, make }: Change) {
  const preview = new Preview();
  const ask = () => get<Consequences>(`${path}/consequences`);
  try {
    const { items } = await preview.show(ask());
    if (isReversible && !items.length) return void (await make(() => "", []));
  } catch (error) {
    return toastError(error);
  }
  const content = (
    <>
      {text && <p>{text}</p>}
      <ConsequenceList preview={preview} choice={choice} />
      {fields}
    </>
  );
  async function go(entered: (name: string) => string) {
    await preview.requireSeen(ask());
    await make(entered, preview.shown.peek().items);
  }
  openFormDialog(title, submit, content, go, true);
}
