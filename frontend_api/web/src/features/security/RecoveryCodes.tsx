import { useLayoutEffect } from "preact/hooks";
import { user } from "../../api/client";
import { Copyable } from "../../ui/basics";
import { closeDialog } from "../../ui/dialogs";
import "./security.css";

/** `onGone` waits until the dialog closes, since it may replace the page and the dialog with it. */
export function RecoveryCodes({ news, codes, onGone }: { news: string; codes: string[]; onGone: () => void }) {
  useLayoutEffect(() => onGone, []);
  const file = `Recovery codes of ${user.value?.email} at ${location.origin}\nEach works once.\n\n${codes.join("\n")}\n`;
  return (
    <div class="stack recovery-codes">
      <p>{news} If you lose your phone, each of these works once, after your password. They are shown only now, so keep them somewhere else.</p>
      <Copyable label="Recovery codes" text={codes.join("\n")} />
      <div class="actions">
        <a class="button" href={`data:text/plain;charset=utf-8,${encodeURIComponent(file)}`} download="smarthome-recovery-codes.txt">
          Download
        </a>
        <button class="primary" onClick={closeDialog}>
          I have saved them
        </button>
      </div>
    </div>
  );
}
