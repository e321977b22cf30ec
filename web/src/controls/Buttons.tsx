import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { attempt } from "../state/notices";

interface IconButtonProps {
  icon: LucideIcon;
  title: string;
  onClick: () => void;
  pressed?: boolean;
  disabled?: boolean;
}

export function IconButton({ icon: Icon, title, onClick, pressed, disabled }: IconButtonProps) {
  return (
    <button
      type="button"
      class="icon"
      title={title}
      aria-label={title}
      aria-pressed={pressed}
      {...{ disabled, onClick }}
    >
      <Icon />
    </button>
  );
}

interface ActionButtonProps {
  action: () => Promise<unknown>;
  children: ComponentChildren;
  kind?: "primary" | "plain" | "danger";
  title?: string;
  disabled?: boolean;
}

/** A button for something slow: it shows that it is working, and reports a failure. */
export function ActionButton({ action, children, kind, title, disabled }: ActionButtonProps) {
  const [busy, setBusy] = useState(false);
  const run = async () => {
    if (busy) return;
    setBusy(true);
    await attempt(action);
    setBusy(false);
  };
  return (
    <button type="button" class={`button ${kind ?? ""}`} aria-busy={busy} onClick={run} {...{ title, disabled }}>
      {children}
    </button>
  );
}

/** Asks before it acts. The second click of a double-click lands on "Keep it". */
export function DeleteButton({ action, disabled }: Pick<ActionButtonProps, "action" | "disabled">) {
  const [asked, setAsked] = useState(false);
  return (
    <span class="row">
      {asked && (
        <ActionButton kind="danger" action={action}>
          Yes, delete it
        </ActionButton>
      )}
      <button
        type="button"
        class={`button ${asked ? "" : "danger"}`}
        disabled={disabled}
        onClick={() => setAsked(!asked)}
      >
        {asked ? "Keep it" : "Delete"}
      </button>
    </span>
  );
}

interface SegmentsProps<T> {
  label: string;
  value: T;
  options: { value: T; text: string; icon?: LucideIcon; title?: string }[];
  onChange: (value: T) => void;
}

export function Segments<T>({ label, value, options, onChange }: SegmentsProps<T>) {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map(({ icon: Icon, text, title, value: own }) => (
        <button key={text} type="button" title={title} aria-pressed={own === value} onClick={() => onChange(own)}>
          {Icon && <Icon />}
          {text}
        </button>
      ))}
    </fieldset>
  );
}
