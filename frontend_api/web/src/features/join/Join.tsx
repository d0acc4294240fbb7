import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { call, get, getAll, hasCode, user } from "../../api/client";
import type { Home, Schemas } from "../../api/types";
import { Field, Form } from "../../ui/Form";
import { useFragment } from "../../ui/fragment";
import { Loaded, useLoad } from "../../ui/loading";
import { isAhead } from "../members/access";
import { type Step, type Waiting, withSecondStep } from "../security/proof";
import SecondStep from "../security/SecondStep";
import { AlreadyMember } from "./AlreadyMember";
import "./join.css";
import { Offer } from "./Offer";

type Preview = Schemas["InvitationPreview"];

async function previewOf(token: string): Promise<Preview | null> {
  if (!token) return null;
  return call<Preview>("POST", "/invitations/preview", { token }).catch((error) => {
    if (hasCode(error, "invitation_invalid", "invalid_input")) return null;
    throw error;
  });
}

/** Null if the link has something to add. It does for a building's staff who join a household. */
async function ownMembership({ homes, home_id, household }: Preview) {
  const me = user.value;
  if (!me) return null;
  const mine = await getAll<Home>("/homes", { kind: homes[0]!.kind });
  const hasAll = homes.every(({ id }) => mine.some((each) => each.id === id && !(household && each.view.staff)));
  return hasAll ? get<Schemas["Member"]>(`/homes/${home_id}/members/${me.id}`) : null;
}

function firstPage({ homes, home_id, access_from }: Preview) {
  if (homes.length > 1 || isAhead(access_from)) return "/homes";
  return homes[0]!.kind === "building" ? `/homes/${home_id}/homes` : `/homes/${home_id}`;
}

async function loadInvitation(token: string) {
  const [preview, meta] = await Promise.all([previewOf(token), get<Schemas["Meta"]>("/meta")]);
  return { preview, meta, member: preview && (await ownMembership(preview)) };
}

export default function Join() {
  const token = useFragment();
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
  const [waiting, setWaiting] = useState<Waiting>();
  const openHome = () => route(firstPage(preview), true);
  const accept = () =>
    call("POST", "/invitations/accept", { token }).then(openHome, (error) => {
      if (hasCode(error, "already_member")) onAlreadyMember();
      // Someone whose access has yet to begin gets the form again, and so needs its message.
      throw error;
    });

  async function signInAndJoin(text: (name: string) => string, step: Step) {
    const form = { email: text("email"), password: text("password") };
    const session = await (isNew
      ? call<Schemas["Session"]>("POST", "/auth/register", { ...form, name: text("name"), invitation: token })
      : call<Schemas["Session"]>("POST", "/auth/login", { ...form, ...step }));
    try {
      if (isNew) openHome();
      // Whoever must first set up a second factor comes back to this page.
      else if (!session.user.needs_second_factor) await accept();
    } finally {
      user.value = session.user;
    }
  }

  return (
    <>
      <Offer preview={preview} />
      {user.value ? (
        <Form submit="Join" onSubmit={accept}>
          <p class="muted">You are signed in as {user.value.email}.</p>
        </Form>
      ) : waiting ? (
        <SecondStep waiting={waiting} submit="Sign in and join" onCancel={() => setWaiting(undefined)} />
      ) : (
        <>
          <Form key={isNew} submit={isNew ? "Create account and join" : "Sign in and join"} onSubmit={(text) => withSecondStep((step) => signInAndJoin(text, step), setWaiting)}>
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
