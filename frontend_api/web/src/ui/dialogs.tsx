import { mdiClose } from "@mdi/js";
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./basics";
import { Form } from "./Form";

interface ModalProps {
  title: string;
  content: ComponentChildren;
}

let lastKey = 0;
const activeDialog = signal<(ModalProps & { key: number }) | null>(null);

/** Takes the place of any dialog that is open. */
export function openDialog(title: string, content: ComponentChildren) {
  activeDialog.value = { title, content, key: ++lastKey };
}

export function closeDialog() {
  activeDialog.value = null;
}

/** A form in a dialog, which closes when `save` succeeds, unless that opened another. */
export function openFormDialog(
  title: string,
  submit: string,
  fields: ComponentChildren,
  save: (text: (name: string) => string) => Promise<unknown>,
  danger = false,
) {
  const key = lastKey + 1;
  async function onSubmit(text: (name: string) => string) {
    await save(text);
    if (lastKey === key) closeDialog();
  }
  openDialog(
    title,
    <Form submit={submit} danger={danger} onSubmit={onSubmit} onCancel={closeDialog}>
      {fields}
    </Form>,
  );
}

export function confirm(title: string, consequence: string, confirmLabel: string, onConfirm: () => Promise<unknown>) {
  openFormDialog(title, confirmLabel, <p>{consequence}</p>, onConfirm, true);
}

export function Dialogs() {
  const current = activeDialog.value;
  return current && <Modal key={current.key} title={current.title} content={current.content} />;
}

function Modal({ title, content }: ModalProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current!.showModal();
    dialog.current!.querySelector<HTMLElement>("form :is(input, select, textarea, button)")?.focus();
    return () => void setTimeout(() => !activeDialog.peek() && opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={closeDialog}>
      <header>
        <h2 id="dialog-title">{title}</h2>
        <IconButton icon={mdiClose} label="Close" onClick={closeDialog} />
      </header>
      {content}
    </dialog>
  );
}
