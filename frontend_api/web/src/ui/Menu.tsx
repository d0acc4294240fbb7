import { mdiDotsHorizontal } from "@mdi/js";
import { useId, useRef } from "preact/hooks";
import { Icon } from "./basics";

export interface MenuItem {
  label: string;
  icon: string;
  onSelect: () => unknown;
  danger?: boolean;
}

const ITEM_HEIGHT = 44;

/** Less common actions, behind one button. The browser closes it on Escape or a click elsewhere. */
export function Menu({ label, items }: { label: string; items: (MenuItem | false | undefined)[] }) {
  const id = useId();
  const opener = useRef<HTMLButtonElement>(null);
  const list = useRef<HTMLDivElement>(null);
  const visibleItems = items.filter((item) => !!item);

  function positionMenu() {
    const { top, bottom, right } = opener.current!.getBoundingClientRect();
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = bottom + (visibleItems.length + 1) * ITEM_HEIGHT < clientHeight;
    Object.assign(list.current!.style, {
      right: `${Math.min(clientWidth - right, clientWidth - 240)}px`,
      top: fitsBelow ? `${bottom + 4}px` : "auto",
      bottom: fitsBelow ? "auto" : `${clientHeight - top + 4}px`,
    });
  }

  function choose(item: MenuItem) {
    list.current!.hidePopover();
    opener.current!.focus(); // A dialog returns the focus to where it was.
    item.onSelect();
  }

  return (
    <>
      <button ref={opener} type="button" class="icon-button" aria-label={label} title={label} popovertarget={id} onClick={positionMenu}>
        <Icon path={mdiDotsHorizontal} />
      </button>
      <div ref={list} id={id} class="menu" popover="auto">
        {visibleItems.map((item) => (
          <button type="button" class={item.danger ? "error" : undefined} onClick={() => choose(item)}>
            <Icon path={item.icon} />
            {item.label}
          </button>
        ))}
      </div>
    </>
  );
}
