import { useLayoutEffect, useRef } from "preact/hooks";
import { get, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { closeDialog, openDialog } from "../../ui/dialogs";
import { Field, Form } from "../../ui/Form";
import { toast } from "../../ui/toasts";
import { getPasskey, WHY_NO_PASSKEYS } from "./passkeys";
import { passkeysWorkHere, type Waiting } from "./proof";

interface SecondStepProps {
  waiting: Waiting;
  submit: string;
  danger?: boolean;
  onCancel: () => void;
}

async function tellCodesLeft() {
  const { recovery_codes_left: left } = await get<Schemas["SecondFactors"]>("/auth/factors");
  toast(`${left ? `Recovery codes left: ${left}` : "That was your last recovery code"}. You can make new ones under Account.`, !left);
}

/** Offers what the account has: the server's refusal names it. */
export default function SecondStep({ waiting: { refusal, send }, submit, danger, onCancel }: SecondStepProps) {
  const offered = (field: string) => refusal.problem.errors.find((each) => each.field === field)?.message;
  const choices = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => choices.current?.querySelector<HTMLElement>("button, input")?.focus(), []);
  async function sendCode(code: string) {
    const isSigningIn = !user.value;
    await send({ code });
    if (isSigningIn && /[a-z]/i.test(code)) tellCodesLeft().catch(() => {});
  }
  return (
    <div class="stack" ref={choices}>
      {offered("passkey") &&
        (passkeysWorkHere() ? (
          <Form submit="Use a passkey" danger={danger} onSubmit={async () => send({ passkey: await getPasskey() })} />
        ) : (
          <p class="muted">Your passkey cannot be used here. {WHY_NO_PASSKEYS}</p>
        ))}
      <Form submit={submit} danger={danger} onSubmit={(text) => sendCode(text("code"))} onCancel={onCancel}>
        <Field name="code" label="Code" autocomplete="one-time-code" hint={offered("code")} />
      </Form>
      <small class="muted">Lost them all? The operator of this server can reset your second factor.</small>
    </div>
  );
}

/** For `withSecondStep` in a dialog. The request closes it, or opens the next, once it succeeds. */
export const askInDialog = (submit: string, danger?: boolean) => (waiting: Waiting) =>
  openDialog("Confirm that it is you", <SecondStep waiting={waiting} submit={submit} danger={danger} onCancel={closeDialog} />);
