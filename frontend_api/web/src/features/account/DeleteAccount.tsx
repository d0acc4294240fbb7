import { call, user } from "../../api/client";
import { Card } from "../../ui/basics";
import { confirmChange } from "../../ui/consequences";
import { Field } from "../../ui/Form";
import { toast } from "../../ui/toasts";

function deleteAccount() {
  async function erase(text: (name: string) => string) {
    await call("POST", "/auth/delete-account", { password: text("password") });
    user.value = null;
    toast("Your account is deleted.");
  }
  void confirmChange({
    title: "Delete your account?",
    path: "/auth/me",
    text: "The homes that are yours alone are deleted too. This cannot be undone. To hand over your rules in a home that you own with others, leave it under Members first.",
    fields: <Field name="password" label="Your password" type="password" autocomplete="current-password" />,
    submit: "Delete for good",
    make: erase,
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
