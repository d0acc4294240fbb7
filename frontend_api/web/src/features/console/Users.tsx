import { mdiLockReset } from "@mdi/js";
import { useState } from "preact/hooks";
import { call, get, type Page, user } from "../../api/client";
import type { Schemas } from "../../api/types";
import { Card, IconButton, RelativeTime } from "../../ui/basics";
import { confirm, openFormDialog } from "../../ui/dialogs";
import { Field } from "../../ui/Form";
import { Loaded, useLoad } from "../../ui/loading";
import { showSecret } from "../../ui/secrets";

type Issued = Schemas["IssuedPassword"];

const showPassword = (issued: Issued) =>
  showSecret(`Password for ${issued.user.email}`, "It is shown only once. Pass it on, and ask them to change it.", { Password: issued.password });

export function Users() {
  const [search, setSearch] = useState("");
  const query = new URLSearchParams({ limit: "50", ...(search && { search }) });
  const users = useLoad(() => get<Page<Schemas["ListedUser"]>>(`/admin/users?${query}`), [search]);
  const fields = (
    <>
      <Field name="name" label="Name" />
      <Field name="email" label="Email" type="email" hint="No mail is sent. You get a password to pass on." />
    </>
  );
  const add = () =>
    openFormDialog("Add a user", "Add", fields, async (text) => {
      showPassword(await call<Issued>("POST", "/admin/users", { name: text("name"), email: text("email") }));
      users.reload();
    });
  const reset = (person: Schemas["ListedUser"]) =>
    confirm(`Reset the password of ${person.email}?`, "They are signed out everywhere, and you get a new password to pass on.", "Reset", async () =>
      showPassword(await call<Issued>("POST", `/admin/users/${person.id}/password-reset`)),
    );
  return (
    <Card title="Users" action={<button onClick={add}>Add user</button>}>
      <input type="search" aria-label="Search users" placeholder="Search users" maxLength={100} onInput={(event) => setSearch(event.currentTarget.value.trim())} />
      <Loaded from={users}>
        {({ items, next }) => (
          <ul class="rows">
            {items.length === 0 && <li class="muted">Nobody matches. Try a part of the email address.</li>}
            {items.map((person) => (
              <li key={person.id}>
                <span>
                  {person.name} {person.operator && <span class="badge good">operator</span>}
                  <small>
                    {person.email} · {person.homes} {person.homes === 1 ? "home" : "homes"} · joined <RelativeTime at={person.created_at} />
                  </small>
                </span>
                {person.id !== user.value?.id && <IconButton icon={mdiLockReset} label={`Reset the password of ${person.email}`} onClick={() => reset(person)} />}
              </li>
            ))}
            {next && <li class="muted">These are the newest {items.length}. Search to find the others.</li>}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
