import { mdiArrowDown, mdiArrowUp, mdiClose, mdiPlus } from "@mdi/js";
import { Card, Icon, IconButton } from "../../ui/basics";
import type { Kind, Kinds } from "./kinds";
import type { RuleContext } from "./model";

/** The key follows a part when it moves, and so keeps what was typed into its fields. */
export interface Keyed<P> {
  key: number;
  part: P;
}

let lastKey = 0;
export const keyed = <P,>(part: P): Keyed<P> => ({ key: ++lastKey, part });

export function newPart<P extends { type: string }>(kinds: Kinds<P>, context: RuleContext): Keyed<P> {
  return keyed(Object.values<Kind<P>>(kinds as never).flatMap((kind) => kind.create(context) ?? [])[0]!);
}

interface RulePartsProps<P extends { type: string }> {
  title: string;
  hint: string;
  noun: "Trigger" | "Condition" | "Action";
  kinds: Kinds<P>;
  context: RuleContext;
  items: Keyed<P>[];
  onChange: (items: Keyed<P>[]) => void;
}

/** A rule's triggers, its conditions or its actions. */
export function RuleParts<P extends { type: string }>({ title, hint, noun, kinds, context, items, onChange }: RulePartsProps<P>) {
  const byType = kinds as unknown as Record<string, Kind<P>>;
  const replace = (item: Keyed<P>, part: P) => onChange(items.map((each) => (each === item ? { ...item, part } : each)));
  function move(from: number, by: number) {
    const moved = [...items];
    moved.splice(from + by, 0, ...moved.splice(from, 1));
    onChange(moved);
  }
  return (
    <Card title={title} action={<small class="muted">{hint}</small>}>
      {items.map((item, position) => {
        const label = `${noun} ${position + 1}`;
        const { Fields } = byType[item.part.type]!;
        return (
          <fieldset key={item.key} class="part" aria-label={label}>
            <header>
              <select aria-label="Kind" value={item.part.type} onChange={(event) => replace(item, byType[event.currentTarget.value]!.create(context)!)}>
                {Object.entries(byType).map(([type, kind]) => {
                  const unavailable = !kind.create(context);
                  return (
                    <option value={type} disabled={unavailable}>
                      {unavailable ? `${kind.label} (${kind.prerequisite})` : kind.label}
                    </option>
                  );
                })}
              </select>
              {noun === "Action" && items.length > 1 && (
                <>
                  <IconButton icon={mdiArrowUp} label="Move up" disabled={position === 0} onClick={() => move(position, -1)} />
                  <IconButton icon={mdiArrowDown} label="Move down" disabled={position === items.length - 1} onClick={() => move(position, 1)} />
                </>
              )}
              {(noun === "Condition" || items.length > 1) && (
                <IconButton icon={mdiClose} label={`Remove ${label.toLowerCase()}`} onClick={() => onChange(items.filter((each) => each !== item))} />
              )}
            </header>
            <div class="part-fields">
              <Fields name={`${noun.toLowerCase()}s.${position}`} part={item.part} context={context} onChange={(changes) => replace(item, { ...item.part, ...changes })} />
            </div>
          </fieldset>
        );
      })}
      <button type="button" class="add-part" onClick={() => onChange([...items, newPart(kinds, context)])}>
        <Icon path={mdiPlus} /> Add {noun.toLowerCase()}
      </button>
    </Card>
  );
}
