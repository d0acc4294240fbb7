import { Copyable } from "./basics";
import { closeDialog, openDialog } from "./dialogs";

/** Shows what the server will not show again. `lines` maps each label to its text. */
export function showSecret(title: string, advice: string, lines: Record<string, string>) {
  openDialog(
    title,
    <div class="stack">
      <p>{advice}</p>
      {Object.entries(lines).map(([label, text]) => (
        <Copyable label={label} text={text} />
      ))}
      <div class="actions">
        <button class="primary" onClick={closeDialog}>
          Done
        </button>
      </div>
    </div>,
  );
}
