import { mdiAccountMinusOutline, mdiAccountPlusOutline, mdiPencilOutline } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { call, getAll, user } from "../../api/client";
import { startEdit } from "../../api/editing";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, Icon, IconButton, PageHeader } from "../../ui/basics";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { toast } from "../../ui/toasts";
import { AccessFields, accessFrom, AccessText, ROLES } from "./access";
import "./members.css";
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
    const save = startEdit(pathOf(member.id), member);
    openFormDialog(`Access for ${member.name}`, "Save", <AccessFields access={member} />, (text) => save(accessFrom(text, member)));
  }
  const remove = (member: Member) =>
    confirm(`Remove ${member.name}?`, "They lose access at once, and the rules that they made are turned off.", "Remove", async () => {
      const { seen_tokens: seen } = await call<Schemas["Removal"]>("DELETE", pathOf(member.id));
      toast(`${member.name} was removed.${seen.length ? " Some device tokens should be replaced." : ""}`);
    });
  const leave = () =>
    confirm(`Leave ${home.name}?`, "The rules that you made are turned off. To come back you need a new invitation.", "Leave", async () => {
      await call("DELETE", pathOf(user.value!.id));
      route("/homes", true);
    });
  const onlyOwner = home.role === "owner" && (members.data?.filter((each) => each.role === "owner").length ?? 1) === 1;

  return (
    <>
      <PageHeader title="Members" subtitle={`You can ${ROLES[home.role].abilities}.`}>
        {!onlyOwner && <button onClick={leave}>Leave this home</button>}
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
