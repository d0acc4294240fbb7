import { useState } from "preact/hooks";
import { Notice } from "./basics";
import { Field } from "./Form";
import { type Named, nameKey } from "./names";

/** Warns of a name that another of `among` has. The API allows that, so it does not refuse. */
export function NameField({ noun, among, editing }: { noun: string; among: Named[]; editing?: Named }) {
  const [name, setName] = useState(editing?.name ?? "");
  const namesake = among.find((each) => each.id !== editing?.id && nameKey(each.name) === nameKey(name));
  return (
    <div class="stack" onInput={(event) => setName((event.target as HTMLInputElement).value)}>
      <Field name="name" label="Name" initial={editing?.name} />
      {namesake && <Notice>{`Another ${noun} is called ${namesake.name}. If you keep this name, the newer one is shown with a number.`}</Notice>}
    </div>
  );
}
