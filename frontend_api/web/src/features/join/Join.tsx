import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { call, get, getAll, hasCode, user } from "../../api/client";
import type { Home, Schemas } from "../../api/types";
import { DateTime } from "../../ui/basics";
import { Field, Form } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { ROLES } from "../members/access";
import { AlreadyMember } from "./AlreadyMember";
import "./join.css";

type Preview = Schemas["InvitationPreview"];

/** The token is in the fragment, which a browser keeps to itself. */
function useToken() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const onHashChange = () => setHash(location.hash);
    addEventListener("hashchange", onHashChange);
    return () => removeEventListener("hashchange", onHashChange);
  }, []);
  return hash.slice(1);
}

async function previewOf(token: string): Promise<Preview | null> {
  if (!token) return null;
  return call<Preview>("POST", "/invitations/preview", { token }).catch((error) => {
    if (hasCode(error, "invitation_invalid", "invalid_input")) return null;
    throw error;
  });
}

async function ownMembership(homeId: string) {
  const me = user.value;
  const isMember = me && (await getAll<Home>("/homes")).some((each) => each.id === homeId);
  return isMember ? get<Schemas["Member"]>(`/homes/${homeId}/members/${me.id}`) : null;
}

async function loadInvitation(token: string) {
  const [preview, meta] = await Promise.all([previewOf(token), get<Schemas["Meta"]>("/meta")]);
  return { preview, meta, member: preview && (await ownMembership(preview.home_id)) };
}

export default function Join() {
  const token = useToken();
  const loading = useLoad(() => loadInvitation(token), [token]);
  useEffect(() => void (document.title = "Invitation · smarthome"), []);
  return (
    <section class="card invitation">
      <Loaded from={loading}>
        {({ preview, meta, member }) => {
          if (!preview) return <InvalidInvitation />;
          if (member) return <AlreadyMember preview={preview} member={member} />;
          return <InvitationForm token={token} preview={preview} mayRegister={meta.sign_up !== "closed"} onAlreadyMember={loading.reload} />;
        }}
      </Loaded>
    </section>
  );
}

function InvalidInvitation() {
  return (
    <>
      <h1>This link does not work</h1>
      <p>It was already used, was withdrawn or has expired, or part of it is missing. Ask whoever sent it for a new one.</p>
      <a class="button" href="/">
        {user.value ? "Show my homes" : "Sign in"}
      </a>
    </>
  );
}

interface InvitationFormProps {
  token: string;
  preview: Preview;
  mayRegister: boolean;
  onAlreadyMember: () => void;
}

function InvitationForm({ token, preview, mayRegister, onAlreadyMember }: InvitationFormProps) {
  const { route } = useLocation();
  const [isNew, setNew] = useState(mayRegister);
  const openHome = () => route(`/homes/${preview.home_id}`, true);
  const accept = () =>
    call("POST", "/invitations/accept", { token }).then(openHome, (error) => {
      if (!hasCode(error, "already_member")) throw error;
      onAlreadyMember();
    });

  async function signInAndJoin(text: (name: string) => string) {
    const form = { email: text("email"), password: text("password") };
    const session = await (isNew
      ? call<Schemas["Session"]>("POST", "/auth/register", { ...form, name: text("name"), invitation: token })
      : call<Schemas["Session"]>("POST", "/auth/login", form));
    try {
      if (isNew) openHome();
      else await accept();
    } finally {
      user.value = session.user;
    }
  }

  return (
    <>
      <h1>Join {preview.home_name}</h1>
      <p>
        {preview.invited_by} invites you as {preview.role === "owner" ? "an" : "a"} {preview.role}
        {preview.access_until && (
          <>
            {" "}
            until <DateTime at={preview.access_until} zone={preview.timezone} />
          </>
        )}
        . You can {ROLES[preview.role].abilities}.
      </p>
      {user.value ? (
        <Form submit="Join" onSubmit={accept}>
          <p class="muted">You are signed in as {user.value.email}.</p>
        </Form>
      ) : (
        <>
          <Form key={isNew} submit={isNew ? "Create account and join" : "Sign in and join"} onSubmit={signInAndJoin}>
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
          {mayRegister ? (
            <button class="link" onClick={() => setNew(!isNew)}>
              {isNew ? "I already have an account" : "New here? Create an account"}
            </button>
          ) : (
            <p class="muted">No account yet? On this server, the operator makes them.</p>
          )}
        </>
      )}
    </>
  );
}
