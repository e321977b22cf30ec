import { ThumbsDown, ThumbsUp } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { useKeys } from "../controls/useKeys";
import type { Label } from "../server/api";
import { trouble } from "../server/client";
import { atlas } from "../state/atlas";
import { waiting } from "./keys";
import { type Field, labelCounts, onScreen } from "./labels";
import { refusal, saved, sending, unsaved } from "./saving";

function SaveState() {
  const failing = unsaved.value.length > 0 && (trouble.value || refusal.value);
  const text = failing ? "Not saved" : unsaved.value.length || waiting.value.length ? "Saving…" : "Saved";
  return (
    <output
      class={`save-state ${failing ? "problem" : ""}`}
      aria-label="Labels are"
      aria-busy={sending.value && !failing}
    >
      {atlas.value.owner ? text : "In browser"}
    </output>
  );
}

function leaveOnEnter(event: KeyboardEvent): void {
  if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
  event.preventDefault();
  (event.currentTarget as HTMLElement).blur();
}

interface Props {
  /** Null while it is not known which star the fields are for. */
  id: string | null;
  label: Label;
  onChange: (field: Field, text: string) => void;
  disabled?: boolean;
  thumbs?: boolean;
  children?: ComponentChildren;
}

/** A star's thumb, class and note. Every keystroke is saved, so that closing the page loses nothing. */
export function LabelBar({ id, label, onChange, disabled, thumbs = true, children }: Props) {
  const { limits } = atlas.value;
  const [classField, noteField] = [useRef<HTMLInputElement>(null), useRef<HTMLTextAreaElement>(null)];
  const [typed, setTyped] = useState(""); // The saved class lacks the space that has just been typed.
  useKeys(
    disabled
      ? {}
      : {
          t: () => {
            classField.current?.focus();
            classField.current?.select();
          },
          n: () => {
            noteField.current?.focus();
            noteField.current?.setSelectionRange(limits.note, limits.note);
          },
        },
  );
  const thumb = (text: Label["thumb"]) => ({
    pressed: label.thumb === text,
    disabled: id === null || onScreen.value?.id !== id || !saved.value.has(id),
    onClick: () => onChange("thumb", label.thumb === text ? "" : text),
  });
  const classes = labelCounts.value.flatMap((one) => (one.field === "star_class" ? [one.label] : []));
  return (
    <footer class="label-bar">
      {thumbs && <IconButton icon={ThumbsUp} title="Interesting" {...thumb("interesting")} />}
      {thumbs && <IconButton icon={ThumbsDown} title="Not interesting" {...thumb("not interesting")} />}
      <input
        ref={classField}
        aria-label="Class"
        placeholder="Class (T)"
        list="classes"
        autocomplete="off"
        maxLength={limits.label}
        value={typed.trim() === label.star_class.trim() ? typed : label.star_class}
        disabled={disabled}
        onKeyDown={leaveOnEnter}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          onChange("star_class", value);
        }}
      />
      <datalist id="classes">
        {[...new Set(classes)].map((text) => (
          <option key={text} value={text} />
        ))}
      </datalist>
      <textarea
        ref={noteField}
        aria-label="Note"
        placeholder="Note (N)"
        title="Shift+Enter starts a new line"
        rows={1}
        maxLength={limits.note}
        value={label.note}
        disabled={disabled}
        onKeyDown={leaveOnEnter}
        onInput={({ currentTarget: { value } }) => onChange("note", value)}
      />
      {children}
      <SaveState />
    </footer>
  );
}
