import type { ButtonHTMLAttributes, ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const ICONS = {
  menu: "M4 7h16M4 12h16M4 17h10",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M7 7h10v10H7z",
  check: "M5 13l4.5 4.5L19 7",
  circle: "M12 6a6 6 0 100 12 6 6 0 000-12",
  busy: "M12 4a8 8 0 108 8",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  edit: "M4 20l1-5L16 4l4 4L9 19zM13 7l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  image: "M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4M15.5 9.5h0",
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  save: "M12 4v11M7 10l5 5 5-5M5 20h14",
  graph: "M3 9h6v6H3zM15 3h6v6h-6zM15 15h6v6h-6zM9 12h3M15 6h-3v12h3",
  chart: "M5 20v-7M12 20V4M19 20V9",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16v16M15 6v12M18 8v8",
};

export type IconName = keyof typeof ICONS;

export const Icon = ({ name, label }: { name: IconName; label?: string }): VNode => (
  <svg class={`icon ${name}`} viewBox="0 0 24 24" role="img" aria-label={label} aria-hidden={!label}>
    <path d={ICONS[name]} />
  </svg>
);

type IconButtonProps = { icon: IconName; label: string } & ButtonHTMLAttributes<HTMLButtonElement>;

export const IconButton = ({ icon, label, ...rest }: IconButtonProps): VNode => (
  <button type="button" class="round" aria-label={label} title={label} {...rest}>
    <Icon name={icon} />
  </button>
);

export const Header = ({ title, children }: { title: string; children?: ComponentChildren }): VNode => (
  <header class="bar">
    <IconButton icon="menu" label="Sessions" class="round drawer-button" popovertarget="sidebar" />
    <h1>{title}</h1>
    {children}
  </header>
);

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }): VNode => (
  <div class="empty">
    <img src="/icon.svg" alt="" />
    <h2>{title}</h2>
    {children}
  </div>
);

export function Modal({
  title,
  onClose,
  children,
}: {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

/** Asks before something is deleted for good. */
export const ConfirmDelete = ({
  name,
  onDelete,
  onClose,
}: {
  name: string;
  onDelete: () => void;
  onClose: () => void;
}): VNode => (
  <Modal title="Delete for good?" onClose={onClose}>
    <p>{name}</p>
    <form method="dialog" class="buttons">
      <button class="button">Cancel</button>
      <button class="button danger" onClick={onDelete}>
        Delete
      </button>
    </form>
  </Modal>
);

/** Moves through `count` things with the arrow keys. Nothing if the key is another. */
export function arrowed(key: string, at: number, count: number): number | undefined {
  if (key === "ArrowDown") return (at + 1) % count;
  return key === "ArrowUp" ? (Math.max(at, 0) - 1 + count) % count : undefined;
}

interface Option {
  readonly label: string;
  readonly detail?: string | undefined;
  readonly depth?: number;
}

/** The list of a combobox, whose field keeps the focus. Its options have the ids `<id>-<index>`. */
export function Options(props: {
  id: string;
  options: readonly Option[];
  at: number;
  onChoose: (at: number) => void;
}): VNode {
  const { id, options, at, onChoose } = props;
  useLayoutEffect(() => {
    document.getElementById(`${id}-${at}`)?.scrollIntoView({ block: "nearest" });
  }, [at, options]);
  return (
    <ul
      class="options"
      id={id}
      role="listbox"
      aria-label="Choices"
      tabIndex={0}
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map(({ label, detail, depth = 0 }, index) => (
        <li id={`${id}-${index}`} role="option" aria-selected={index === at} onClick={() => onChoose(index)}>
          <span style={{ marginLeft: `${Math.min(depth, 12)}em` }}>{label}</span>
          <small>{detail}</small>
        </li>
      ))}
    </ul>
  );
}
