import { mdiAccountMinusOutline, mdiAccountPlusOutline, mdiPencilOutline } from "@mdi/js";
import { useLocation } from "preact-iso";
import { useEffect, useState } from "preact/hooks";
import { all, call, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useHome } from "../../live/home";
import { Card, Icon, IconButton, PageHeader } from "../../ui/basics";
import { ask, confirm } from "../../ui/dialogs";
import { Loaded, useLoad } from "../../ui/loading";
import { toast } from "../../ui/toasts";
import { Invitations, invite } from "./Invitations";
import "./members.css";
import { SeenTokens } from "./SeenTokens";
import { ROLES, TermsFields, termsFrom, TermsText } from "./terms";

type Member = Schemas["Member"];

export default function Members() {
  const live = useHome();
  const home = live.home.value!;
  const { route } = useLocation();
  const [changes, setChanges] = useState(0);
  const changed = () => setChanges((count) => count + 1);
  useEffect(() => live.listen(({ type }) => ["member", "member_removed", "snapshot"].includes(type) && changed()), [live]);
  const members = useLoad(() => all<Member>(`${live.path}/members`), [changes]);
  const pathOf = (id: string) => `${live.path}/members/${id}`;

  const edit = (member: Member) =>
    ask(`Access for ${member.name}`, "Save", <TermsFields terms={member} />, (text) =>
      call("PATCH", pathOf(member.id), termsFrom(text)),
    );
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
      <PageHeader title="Members" subtitle={`You can ${ROLES[home.role].may}.`}>
        {!onlyOwner && <button onClick={leave}>Leave this home</button>}
        {live.allows("owner") && (
          <button class="primary" onClick={() => invite(live, changed)}>
            <Icon path={mdiAccountPlusOutline} /> Invite
          </button>
        )}
      </PageHeader>
      {live.allows("member") && <SeenTokens changes={changes} />}
      <div class="columns">
        <Card title={live.allows("member") ? "People" : "Your access"}>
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
                          <TermsText {...member} />
                        </small>
                        <small>{member.email}</small>
                      </span>
                      {live.allows("owner") && !(isMe && onlyOwner) && (
                        <IconButton icon={mdiPencilOutline} label={`Change access for ${member.name}`} onClick={() => edit(member)} />
                      )}
                      {live.allows("owner") && !isMe && (
                        <IconButton icon={mdiAccountMinusOutline} label={`Remove ${member.name}`} onClick={() => remove(member)} />
                      )}
                    </li>
                  );
                })}
              </ul>
            )}
          </Loaded>
        </Card>
        {live.allows("owner") && <Invitations changes={changes} />}
      </div>
    </>
  );
}
