import { mdiAccountMinusOutline, mdiAccountPlusOutline, mdiPencilOutline } from "@mdi/js";
import { signal } from "@preact/signals";
import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { call, get, getAll, user } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, Icon, IconButton, PageHeader } from "../../ui/basics";
import { confirmChange, ConsequenceList, Preview } from "../../ui/consequences";
import { openFormDialog } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { toast, toastError } from "../../ui/toasts";
import { AccessFields, accessFrom, AccessText, ROLES } from "./access";
import "./members.css";
import { handoverFrom } from "./handover";
import { Invitations, invite } from "./Invitations";
import { SeenTokens } from "./SeenTokens";

type Member = Schemas["Member"];

export default function Members() {
  const live = useHome();
  const home = live.home.value!;
  const { route } = useLocation();
  const [version, setVersion] = useState(0);
  const refresh = () => setVersion((count) => count + 1);
  useEffect(() => live.listen(({ type }) => ["member", "member_removed", "snapshot"].includes(type) && refresh()), [live]);
  const members = useLoad(() => getAll<Member>(`${live.path}/members`), [version]);
  const pathOf = (id: string) => `${live.path}/members/${id}`;

  function edit(member: Member) {
    const path = pathOf(member.id);
    const save = startEdit(path, member);
    const handover = handoverFrom(member, members.data!, path);
    const preview = new Preview();
    const endsLater = signal(false);
    function ask(role: unknown, lastDay: unknown) {
      endsLater.value = !!lastDay && !member.access_until;
      if (endsLater.value || role !== member.role) return get<Schemas["Consequences"]>(`${path}/consequences${endsLater.value ? "" : `?role=${role}`}`);
    }
    function showConsequences(form: HTMLFormElement) {
      const data = new FormData(form);
      preview.show(ask(data.get("role"), data.get("role") !== "owner" && data.get("access_until"))).catch(toastError);
    }
    const EndNote = () => (endsLater.value && preview.shown.value.items.length ? <p>By the time their access ends:</p> : null);
    const fields = (
      <div class="stack" onChange={(event) => showConsequences(event.currentTarget.closest("form")!)}>
        <AccessFields access={member} />
        <EndNote />
        <ConsequenceList preview={preview} choice={handover.choice} />
      </div>
    );
    openFormDialog(`Access for ${member.name}`, "Save", fields, async (text) => {
      const access = accessFrom(text, member);
      await preview.requireSeen(ask(text("role"), access.access_until));
      await handover.make(text, preview.shown.peek().items);
      await save(access);
    });
  }
  function endAccess(member: Member, words: { title: string; text: string; submit: string }, then: (removal: Schemas["Removal"]) => void) {
    const path = pathOf(member.id);
    const { choice, make } = handoverFrom(member, members.data!, path);
    void confirmChange({ ...words, path, choice, make: (text, affected) => make(text, affected).then(() => call<Schemas["Removal"]>("DELETE", path).then(then)) });
  }
  const remove = (member: Member) =>
    endAccess(member, { title: `Remove ${member.name}?`, text: "They lose access at once.", submit: "Remove" }, ({ seen_tokens: seen, switched_off: off }) => {
      const switchedOff = off.length ? ` Switched off: ${off.map((each) => each.name).join(", ")}.` : "";
      toast(`${member.name} was removed.${switchedOff}${seen.length ? " Some device tokens should be replaced." : ""}`);
    });
  const me = members.data?.find((each) => each.id === user.value?.id);
  const leave = () => endAccess(me!, { title: `Leave ${home.name}?`, text: "To come back you need a new invitation.", submit: "Leave" }, () => route("/homes", true));
  const onlyOwner = home.role === "owner" && (members.data?.filter((each) => each.role === "owner" && !each.disabled).length ?? 1) === 1;

  return (
    <>
      <PageHeader title="Members" subtitle={`You can ${ROLES[home.role].abilities}.`}>
        {me && !onlyOwner && <button onClick={leave}>Leave this home</button>}
        {live.hasRole("owner") && (
          <button class="primary" onClick={() => invite(live, refresh)}>
            <Icon path={mdiAccountPlusOutline} /> Invite
          </button>
        )}
      </PageHeader>
      {live.hasRole("member") && <SeenTokens version={version} />}
      <div class="columns">
        <Card title={live.hasRole("member") ? "People" : "Your access"}>
          <Loaded from={members}>
            {(items) => (
              <ul class="rows people">
                {items.map((member) => {
                  const isMe = member.id === user.value?.id;
                  return (
                    <li key={member.id}>
                      <span class="avatar" aria-hidden="true">
                        {[...member.name][0]}
                      </span>
                      <span>
                        {member.name} {isMe && <span class="badge">You</span>}
                        {member.disabled && <span class="badge warn">Account disabled</span>}
                        <small>
                          <AccessText {...member} />
                        </small>
                        <small>{member.email}</small>
                      </span>
                      {live.hasRole("owner") && !(isMe && onlyOwner) && (
                        <IconButton icon={mdiPencilOutline} label={`Change access for ${member.name}`} onClick={() => edit(member)} />
                      )}
                      {live.hasRole("owner") && !isMe && (
                        <IconButton icon={mdiAccountMinusOutline} label={`Remove ${member.name}`} onClick={() => remove(member)} />
                      )}
                    </li>
                  );
                })}
              </ul>
            )}
          </Loaded>
        </Card>
        {live.hasRole("owner") && <Invitations version={version} />}
      </div>
    </>
  );
}
