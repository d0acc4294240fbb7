import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { closeDialog, openDialog } from "./dialogs";
import { Form, type FormProps } from "./Form";
import { guardNavigation } from "./navigationGuard";

const contentOf = (form: HTMLFormElement) => JSON.stringify([...new FormData(form)]);

/** A form on a page, which asks before its changes are left behind. Only named inputs count. */
export function DraftForm({ onSubmit, onCancel, ...props }: Omit<FormProps, "formRef">) {
  const form = useRef<HTMLFormElement>(null);
  /** What there is no harm in leaving. */
  const saved = useRef("");
  const [saves, setSaves] = useState(0);
  const markSaved = () => void (saved.current = contentOf(form.current!));
  const isChanged = () => !!form.current && contentOf(form.current) !== saved.current;
  function ask(leave: () => void) {
    async function discard() {
      markSaved();
      closeDialog();
      leave();
    }
    openDialog(
      "Discard your changes?",
      <Form submit="Discard" cancel="Keep editing" danger onSubmit={discard} onCancel={closeDialog}>
        <p>They have not been saved.</p>
      </Form>,
    );
  }
  useLayoutEffect(markSaved, [saves]);
  useLayoutEffect(() => guardNavigation({ isChanged, ask }), []);
  return (
    <Form
      {...props}
      formRef={form}
      onSubmit={(text) => onSubmit(text).then(() => setSaves(saves + 1))}
      onCancel={onCancel && (() => (isChanged() ? ask(onCancel) : onCancel()))}
    />
  );
}
