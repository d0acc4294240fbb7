import { useState } from "preact/hooks";
import { assertNever } from "../api/assertNever";
import { call, get, user } from "../api/client";
import type { Schemas } from "../api/types";
import { Field, Form } from "../ui/Form";
import { useLoad } from "../ui/loading";

/** Whom a new user must ask, and for what. `null` if anyone may sign up. */
function signUpContact(policy: Schemas["Meta"]["sign_up"]): string | null {
  const operator = "the operator for an account";
  switch (policy) {
    case "open":
      return null;
    case "invitation":
      return "a home's owner for an invitation link";
    case "closed":
      return operator;
    default:
      return assertNever(policy, operator);
  }
}

export function SignIn() {
  const [isNew, setNew] = useState(false);
  const contact = signUpContact(useLoad(() => get<Schemas["Meta"]>("/meta"), []).data?.sign_up ?? "open");

  async function submit(text: (name: string) => string) {
    const form = { email: text("email"), password: text("password") };
    const body = isNew ? { ...form, name: text("name") } : form;
    user.value = (await call<Schemas["Session"]>("POST", isNew ? "/auth/register" : "/auth/login", body)).user;
  }

  return (
    <>
      <section class="card">
        <h1>{isNew ? "Create your account" : "Welcome home"}</h1>
        <Form key={isNew} submit={isNew ? "Create account" : "Sign in"} onSubmit={submit}>
          {isNew && <Field name="name" label="Your name" autocomplete="name" />}
          <Field name="email" label="Email" type="email" autocomplete="username" />
          <Field
            name="password"
            label="Password"
            type="password"
            autocomplete={isNew ? "new-password" : "current-password"}
            hint={isNew ? "At least 8 characters." : undefined}
          />
        </Form>
      </section>
      {isNew || !contact ? (
        <button class="link" onClick={() => setNew(!isNew)}>
          {isNew ? "I already have an account" : "New here? Create an account"}
        </button>
      ) : (
        <p class="muted">New here? Ask {contact}.</p>
      )}
    </>
  );
}
