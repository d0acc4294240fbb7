import { useState } from "preact/hooks";
import { Choices } from "../../ui/Form";
import { searchMatcher } from "../../ui/names";
import "./members.css";

const MIN_OPTIONS_FOR_SEARCH = 8;
const MAX_ROWS = 200;

export interface Option {
  id: string;
  name: string;
  /** Shown after the name, and searched too. */
  notes?: (string | null | undefined)[];
  /** “Choose all” leaves it out. */
  needsOwnTick?: boolean;
}

interface PickerProps {
  /** The API's name for the list, so that its errors show here. */
  name: string;
  label: string;
  searchLabel: string;
  options: Option[];
  chosen: string[];
  onChange: (chosen: string[]) => void;
}

/** The ids that the `Picker` of this name shows as chosen. */
export const picked = (text: (name: string) => string, name: string) => text(`${name}_chosen`).split(" ").filter(Boolean).sort();

/** Checkboxes that can be searched, and ticked all at once. */
export function Picker({ name, label, searchLabel, options, chosen, onChange }: PickerProps) {
  const [search, setSearch] = useState("");
  const matches = searchMatcher(search);
  const found = options.filter((each) => matches(each.name, ...(each.notes ?? [])));
  const ticked = new Set(chosen);
  const current = options.filter((each) => ticked.has(each.id));
  function set(some: Option[], isChosen: boolean) {
    for (const { id } of some) isChosen ? ticked.add(id) : ticked.delete(id);
    onChange([...ticked]);
  }
  const together = found.filter((each) => !each.needsOwnTick);
  const clears = together.length > 0 && together.every((each) => ticked.has(each.id));
  const affected = clears ? found.filter((each) => ticked.has(each.id)) : together;
  return (
    <Choices name={name} label={`${label} (${current.length} chosen)`}>
      <input type="hidden" name={`${name}_chosen`} value={current.map((each) => each.id).join(" ")} />
      {(options.length >= MIN_OPTIONS_FOR_SEARCH || search) && (
        <div class="picker-search">
          <input
            type="search"
            aria-label={searchLabel}
            placeholder={searchLabel}
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
          />
          <button type="button" disabled={!together.length} onClick={() => set(affected, !clears)}>
            {clears ? "Clear" : "Choose"} {search.trim() ? "these" : "all"} {affected.length}
          </button>
        </div>
      )}
      <div class="picker-options">
        {found.slice(0, MAX_ROWS).map((each) => (
          <label class="check" key={each.id}>
            <input type="checkbox" checked={ticked.has(each.id)} onChange={(event) => set([each], event.currentTarget.checked)} />
            <span>
              {each.name} <small class="muted">{each.notes?.filter(Boolean).join(" · ")}</small>
            </span>
          </label>
        ))}
        {found.length > MAX_ROWS && <p class="muted">and {found.length - MAX_ROWS} more. Search to see them.</p>}
        {!found.length && <p class="muted">{options.length ? "Nothing matches." : "There are none to choose from."}</p>}
      </div>
    </Choices>
  );
}
