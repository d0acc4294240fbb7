import { ErrorBoundary, lazy } from "preact-iso";
import { useState } from "preact/hooks";
import { assertNever } from "../api/assertNever";
import { call, get, user } from "../api/client";
import type { Schemas } from "../api/types";
import { passkeysWorkHere, type Waiting, withSecondStep } from "../features/security/proof";
import { Field, Form } from "../ui/Form";
import { useLoad } from "../ui/loading";
import { toastError } from "../ui/toasts";

const SecondStep = lazy(() => import("../features/security/SecondStep"));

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

interface SignInProps {
  /** For a page that needs an account: its title, and why. */
  purpose?: { title: string; text: string };
}

export function SignIn({ purpose }: SignInProps) {
  const [isNew, setNew] = useState(false);
  const contact = signUpContact(useLoad(() => get<Schemas["Meta"]>("/meta"), []).data?.sign_up ?? "open");

  const [waiting, setWaiting] = useState<Waiting>();
  const enter = (session: Schemas["Session"]) => void (user.value = session.user);
  const signInWithPasskey = () => import("../features/security/passkeys").then((passkeys) => passkeys.signInWithPasskey()).then(enter, toastError);

  function submit(text: (name: string) => string) {
    const form = { email: text("email"), password: text("password") };
    if (isNew) return call<Schemas["Session"]>("POST", "/auth/register", { ...form, name: text("name") }).then(enter);
    return withSecondStep((step) => call<Schemas["Session"]>("POST", "/auth/login", { ...form, ...step }).then(enter), setWaiting);
  }

  if (waiting) {
    return (
      <section class="card">
        <h1>One more step</h1>
        <ErrorBoundary>
          <SecondStep waiting={waiting} submit="Sign in" onCancel={() => setWaiting(undefined)} />
        </ErrorBoundary>
      </section>
    );
  }
  return (
    <>
      <section class="card">
        <h1>{isNew ? "Create your account" : (purpose?.title ?? "Welcome home")}</h1>
        {purpose && <p class="muted">{purpose.text}</p>}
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
        {!isNew && passkeysWorkHere() && <button onClick={signInWithPasskey}>Use a passkey</button>}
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
