import { call, user } from "../../api/client";
import { Card } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { Field } from "../../ui/Form";
import { toast } from "../../ui/toasts";
import { type Step, withSecondStep } from "../security/proof";
import { askInDialog } from "../security/SecondStep";

export function deleteAccount() {
  async function erase(password: string, step: Step) {
    await call("POST", "/auth/delete-account", { password, ...step });
    user.value = null;
    toast("Your account is deleted.");
  }
  void confirmChange({
    title: "Delete your account?",
    path: "/auth/me",
    text: "The homes that are yours alone are deleted too. This cannot be undone. To hand over your rules in a home that you own with others, leave it under Members first.",
    fields: <Field name="password" label="Your password" type="password" autocomplete="current-password" />,
    submit: "Delete for good",
    make: (text) => withSecondStep((step) => erase(text("password"), step), askInDialog("Delete for good", true)),
  });
}

export function DeleteAccount() {
  const button = (
    <button class="danger" onClick={deleteAccount}>
      Delete account
    </button>
  );
  return (
    <Card title="Delete your account" action={button}>
      <p class="muted">A home that you share needs another owner first. Export any history that you want to keep.</p>
    </Card>
  );
}
