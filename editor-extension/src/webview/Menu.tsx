// A list to pick from by mouse or keyboard, and the button that opens one.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./controls";

export interface Item {
  label: string;
  detail?: string | null;
  icon?: string;
  pick: () => void;
}

export type Menu = ReturnType<typeof useMenu>;

/** The keyboard stays with the element that owns the menu, which spreads `owner` and forwards its keys. */
export function useMenu(items: Item[], close: () => void) {
  const id = useId();
  const [wanted, setActive] = useState(0);
  const active = Math.min(wanted, items.length - 1);

  function pick(index: number) {
    close();
    items[index]?.pick();
  }

  function onKeyDown(event: KeyboardEvent): boolean {
    const step = (by: number) => () => setActive((active + by + items.length) % items.length);
    const keys: Record<string, () => void> = {
      ArrowDown: step(1),
      ArrowUp: step(-1),
      Enter: () => pick(active),
      Escape: close,
    };
    const action = items.length ? keys[event.key] : undefined;
    if (action) event.preventDefault();
    action?.();
    return Boolean(action);
  }

  const owner = items.length ? { "aria-controls": id, "aria-activedescendant": `${id}-${active}` } : {};
  return { id, items, active, setActive, pick, onKeyDown, owner };
}

export function MenuList({ menu, label, kind }: { menu: Menu; label: string; kind: "roomy" | "compact" }) {
  const list = useRef<HTMLUListElement>(null);
  const { id, items, active } = menu;
  useLayoutEffect(() => list.current?.scrollIntoView({ block: "nearest" }), [items.length > 0]);
  useLayoutEffect(() => list.current?.children[active]?.scrollIntoView({ block: "nearest" }), [active, items.length]);
  if (!items.length) return null;
  return (
    <ul ref={list} id={id} class={`menu ${kind}`} role="listbox" aria-label={label} onMouseDown={keepFocus}>
      {items.map((item, index) => (
        <li
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          onMouseMove={() => menu.setActive(index)}
          onClick={() => menu.pick(index)}
        >
          {item.icon && <Icon name={item.icon} />}
          <span class="words">
            <span>{item.label}</span> {item.detail && <small>{item.detail}</small>}
          </span>
        </li>
      ))}
    </ul>
  );
}

export function Picker({ label, items, children }: { label: string; items: Item[]; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const menu = useMenu(open ? items : [], () => setOpen(false));
  function toggle() {
    const checked = items.findIndex(({ icon }) => icon === "check");
    menu.setActive(Math.max(checked, 0));
    setOpen(!open);
  }
  return (
    <>
      <button
        type="button"
        class="picker"
        role="combobox"
        aria-label={label}
        aria-expanded={open}
        title={label}
        onClick={toggle}
        onBlur={() => setOpen(false)}
        onKeyDown={menu.onKeyDown}
        {...menu.owner}
      >
        {children}
      </button>
      <MenuList menu={menu} label={label} kind="roomy" />
    </>
  );
}

export function tick(chosen: boolean): string {
  return chosen ? "check" : "blank";
}

function keepFocus(event: MouseEvent): void {
  event.preventDefault();
}
