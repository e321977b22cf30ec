import { ThumbsDown, ThumbsUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import type { Label, Star } from "../server/api";
import { atlas } from "../state/atlas";
import { INTERESTING, labelGroups, labelOf, NOT_INTERESTING, saveLabel } from "../state/labels";
import { attempt } from "../state/notices";

/** Every keystroke is saved, so that closing the page loses nothing. */
export function LabelFields({ star }: { star: Star }) {
  // What is being typed stands in for the saved text, which arrives a moment later.
  const [typed, setTyped] = useState<Partial<Label>>({});
  const saved = labelOf(star);
  const { label, note } = { ...saved, ...typed };
  const edit = (part: Partial<Label>) => {
    setTyped({ ...typed, ...part });
    attempt(() => saveLabel(star.source_id, part));
  };
  const field = (name: keyof Label) => ({
    id: `star-${name}`,
    autocomplete: "off",
    onInput: (event: Event) => edit({ [name]: (event.currentTarget as HTMLInputElement).value }),
    onKeyDown: (event: KeyboardEvent) =>
      ["Enter", "Escape"].includes(event.key) && (event.currentTarget as HTMLElement).blur(),
  });
  const verdict = (text: string) => ({
    pressed: label === text,
    onClick: () => edit({ label: label === text ? "" : text }),
  });
  const caughtUp = saved.label.trim() === label.trim() && saved.note.trim() === note.trim();
  if (caughtUp && Object.keys(typed).length && !document.activeElement?.id.startsWith("star-")) setTyped({});
  return (
    <footer class="label-fields">
      <div class="row">
        <input
          class="grow"
          aria-label="Label"
          placeholder="Label"
          list="labels"
          maxLength={atlas.value.limits.label}
          value={label}
          {...field("label")}
        />
        <IconButton icon={ThumbsUp} title="Interesting" {...verdict(INTERESTING)} />
        <IconButton icon={ThumbsDown} title="Not interesting" {...verdict(NOT_INTERESTING)} />
      </div>
      <input aria-label="Note" placeholder="Note" maxLength={atlas.value.limits.note} value={note} {...field("note")} />
      <datalist id="labels">
        {[...new Set(labelGroups.value.map((group) => group.label))].map((text) => (
          <option key={text} value={text} />
        ))}
      </datalist>
    </footer>
  );
}
