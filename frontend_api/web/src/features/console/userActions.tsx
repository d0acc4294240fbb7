// What an operator can do with an account. Each dialog says first what will follow.
import { call } from "../../api/client";
import type { Schemas } from "../../api/types";
import { confirmChange } from "../../ui/consequences";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { showSecret } from "../../ui/secrets";
import { toast } from "../../ui/toasts";
import { RevokeTokens } from "../account/RevokeTokens";
import { PHONES_FALL_SILENT } from "../account/signingOut";
import { pluralize } from "./graph";

export type Person = Schemas["ListedUser"];
type Issued = Schemas["IssuedPassword"];

function showPassword({ user, password }: Issued) {
  const disabled = user.disabled ? " It works once you enable the account." : "";
  showSecret(`Password for ${user.email}`, `It is shown only once. Pass it on, and ask them to change it.${disabled}`, { Password: password });
}

export function addUser(onDone: () => void) {
  const fields = (
    <>
      <Field name="name" label="Name" />
      <Field name="email" label="Email" type="email" hint="No mail is sent. You get a password to pass on." />
    </>
  );
  openFormDialog("Add a user", "Add", fields, async (text) => {
    showPassword(await call<Issued>("POST", "/admin/users", { name: text("name"), email: text("email") }));
    onDone();
  });
}

export function resetPassword(person: Person, onDone: () => void) {
  const fields = (
    <>
      <p>They are signed out of every browser, and you get a new password to pass on. {PHONES_FALL_SILENT} They have {pluralize(person.api_tokens, "API token")}.</p>
      {person.second_factor && <p>Their second factor stays, and a passkey signs in without a password. After a break-in, reset that too.</p>}
      <RevokeTokens whose="their" />
    </>
  );
  async function reset(text: (name: string) => string) {
    showPassword(await call<Issued>("POST", `/admin/users/${person.id}/password-reset`, { revoke_api_tokens: !!text("revoke_api_tokens") }));
    onDone();
  }
  openFormDialog(`Reset the password of ${person.email}?`, "Reset", fields, reset, true);
}

export function resetSecondFactor(person: Person, onDone: () => void) {
  const consequence =
    `Make sure that it is really they who ask. Their passkeys, authenticator app and recovery codes are removed, and they are signed out of every browser. ${PHONES_FALL_SILENT} Their password alone then signs them in.`;
  confirm(`Reset the second factor of ${person.email}?`, consequence, "Reset", () => call("DELETE", `/admin/users/${person.id}/factors`).then(onDone));
}

export function disableUser(person: Person, onDone: () => void) {
  const consequence =
    "They are signed out and cannot sign in. Their API tokens and connections stop at once, and their unused invitation links and waiting commands are withdrawn. The devices and rules in their homes go on.";
  confirm(`Disable ${person.email}?`, consequence, "Disable", () => call("PATCH", `/admin/users/${person.id}`, { disabled: true }).then(onDone));
}

export function enableUser(person: Person, onDone: () => void) {
  const tokens = person.api_tokens ? ` and ${pluralize(person.api_tokens, "API token")} work` : " works";
  const consequence = <p>Their password{tokens} again. If the account was stolen, reset its password first.</p>;
  openFormDialog(`Enable ${person.email}?`, "Enable", consequence, () => call("PATCH", `/admin/users/${person.id}`, { disabled: false }).then(onDone));
}

export function deleteUser(person: Person, onDone: () => void) {
  const path = `/admin/users/${person.id}`;
  const text = "This cannot be undone. To shut someone out and keep everything, disable the account.";
  async function erase() {
    await call("DELETE", path);
    toast(`${person.email} is deleted.`);
    onDone();
  }
  void confirmChange({ title: `Delete ${person.email}?`, path, text, submit: "Delete for good", make: erase });
}
