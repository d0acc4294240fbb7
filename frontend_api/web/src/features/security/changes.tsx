// The dialogs that add and remove second factors. Each begins by asking who is there.
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Copyable } from "../../ui/basics";
import { closeDialog, openDialog, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { toast } from "../../ui/toasts";
import { PHONES_FALL_SILENT } from "../account/signingOut";
import { createPasskey } from "./passkeys";
import { withSecondStep } from "./proof";
import { RecoveryCodes } from "./RecoveryCodes";
import { askInDialog } from "./SecondStep";

type Codes = Schemas["RecoveryCodes"];

interface Change<T> {
  title: string;
  text: string;
  submit: string;
  danger?: boolean;
  path: string;
  next: (result: T) => void;
}

function withProof<T>({ title, text, submit, danger, path, next }: Change<T>) {
  const fields = (
    <>
      <p>{text}</p>
      <Field name="password" label="Your password" type="password" autocomplete="current-password" />
    </>
  );
  const prove = (entered: (name: string) => string) => withSecondStep((step) => call<T>("POST", path, { password: entered("password"), ...step }).then(next), askInDialog(submit, danger));
  openFormDialog(title, submit, fields, prove, danger);
}

function finish(message: string, onDone: () => void, { recovery_codes }: Codes = { recovery_codes: [] }) {
  if (recovery_codes.length) return openDialog("Save your recovery codes", <RecoveryCodes news={message} codes={recovery_codes} onGone={onDone} />);
  closeDialog();
  toast(message);
  onDone();
}

const FIRST = ` Your other browsers are then signed out. ${PHONES_FALL_SILENT} API tokens go on working, and programs need one in place of your password.`;

export function addPasskey(isFirst: boolean, onDone: () => void) {
  // A dialog of its own: browsers want a fresh press, and a cancelled prompt can be tried again.
  const create = (setup: Schemas["PasskeyOptions"]) =>
    openFormDialog("Name your passkey", "Create passkey", <Field name="name" label="Name" initial="My passkey" hint="Where will it be kept? Such as “Phone”." />, async (text) => {
      const added = await call<Codes>("POST", "/auth/passkeys", { name: text("name"), credential: await createPasskey(setup) });
      finish("The passkey is added.", onDone, added);
    });
  const text = `A passkey signs you in with your fingerprint, face or PIN.${isFirst ? FIRST : ""}`;
  withProof({ title: "Add a passkey", text, submit: "Continue", path: "/auth/passkeys/setup", next: create });
}

export function setUpApp(isFirst: boolean, onDone: () => void, replaces = false) {
  function scan({ qr_code, secret, uri }: Schemas["TotpSetup"]) {
    const fields = (
      <>
        <p>
          Scan this with your authenticator app. If that is on this device, <a href={uri}>open it there</a> or copy the key.
        </p>
        <img class="totp-qr" src={qr_code} alt="QR code of the key" />
        <Copyable label="Key" text={secret} />
        <Field name="code" label="Code" autocomplete="one-time-code" hint="The six digits that the app now shows." />
      </>
    );
    openFormDialog("Scan the key", "Turn on", fields, async (text) => finish("The authenticator app is set up.", onDone, await call<Codes>("POST", "/auth/totp", { code: text("code") })));
  }
  const text = replaces ? "The earlier app stops working once you have turned the new one on." : `Signing in with your password will also take a code from the app.${isFirst ? FIRST : ""}`;
  withProof({ title: "Set up an authenticator app", text, submit: "Continue", path: "/auth/totp/setup", next: scan });
}

export function remove(name: string, path: string, isLast: boolean, onDone: () => void) {
  const text = isLast ? "It is your last second factor. Your password alone will sign you in, and your recovery codes stop working." : "It will no longer sign you in. Browsers that are signed in stay so.";
  withProof({ title: `Remove ${name}?`, text, submit: "Remove", danger: true, path: `${path}/removal`, next: () => finish("It is removed.", onDone) });
}

export function replaceRecoveryCodes(onDone: () => void) {
  const next = (codes: Codes) => finish("Your earlier codes no longer work.", onDone, codes);
  withProof({ title: "Make new recovery codes?", text: "The ones that you have stop working.", submit: "Make new codes", path: "/auth/recovery-codes", next });
}
