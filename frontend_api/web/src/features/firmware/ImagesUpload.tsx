import { useEffect, useId, useRef, useState } from "preact/hooks";
import { closeDialog } from "../../ui/dialogs";
import { Field, Form } from "../../ui/Form";
import { toast } from "../../ui/toasts";
import { sizeText, uploadImage } from "./imageFiles";

const MAX_NOTES_LENGTH = 2000;

interface Props {
  /** Pairs of key and name, the likeliest first. */
  types: [string, string][];
  maxBytes: number;
  /** Also after a failure, which may have come once the image was stored. */
  onEnd: () => void;
}

export function UploadForm({ types, maxBytes, onEnd }: Props) {
  const id = useId();
  const fileInput = useRef<HTMLInputElement>(null);
  const [progress, setProgress] = useState<number>();
  const [closing] = useState(() => new AbortController());
  useEffect(() => () => closing.abort(), []);

  async function send(text: (name: string) => string) {
    const file = fileInput.current!.files![0]!;
    if (!file.size) throw new Error("That file is empty.");
    if (file.size > maxBytes) throw new Error(`That file is too large. An image can be at most ${sizeText(maxBytes)}.`);
    const details = { version: text("version"), notes: text("notes"), signature: text("signature").trim() };
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    setProgress(0);
    try {
      const image = await uploadImage(text("type"), details, file, setProgress, closing.signal);
      toast(`Version ${image.version} is uploaded.`);
      closeDialog();
    } finally {
      removeEventListener("beforeunload", warn);
      setProgress(undefined);
      onEnd();
    }
  }

  return (
    <Form submit="Upload" onSubmit={send} onCancel={closeDialog}>
      <Field name="type" label="Device type" options={types} />
      <div class="field">
        <label for={id}>Image file</label>
        <input ref={fileInput} id={id} type="file" required aria-describedby={`${id}-note`} />
        <small id={`${id}-note`} class="muted">
          Up to {sizeText(maxBytes)}. Devices get it exactly as it is.
        </small>
      </div>
      <Field name="version" label="Version" hint="Exactly what a device reports when it runs this image, such as 1.1.0." />
      <div class="field">
        <label for={`${id}-notes`}>Notes</label>
        <textarea id={`${id}-notes`} name="notes" rows={3} maxLength={MAX_NOTES_LENGTH} aria-describedby={`${id}-notes-note`} />
        <small id={`${id}-notes-note`} class="muted">
          Optional. What has changed, for the devices' owners.
        </small>
      </div>
      <Field name="signature" label="Signature" optional hint="Optional. As text, such as base64, for your firmware to check." />
      {progress !== undefined && <progress class="upload-progress" value={progress} aria-label="Progress of the upload" />}
    </Form>
  );
}
