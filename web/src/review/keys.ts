/** What is typed in Review is done in order. A thumb waits until its star is on screen, and the rest waits for it. */
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import type { Label } from "../server/api";
import { trouble } from "../server/client";
import { dismiss, type Notice, notify } from "../state/notices";
import { changeIn, view } from "../state/store";
import { BLANK, type Field, labelOf, onScreen, setLabel } from "./labels";
import { current, failure, listed, queueCut } from "./queue";
import { saved } from "./saving";

type Action = { thumb: Label["thumb"] } | { run: () => void } | { field: Field; text: string };

let refused: Notice | undefined;

export const waiting = signal<Action[]>([]);

/** Whether the star that the keys have led to is known yet. */
export const caughtUp = computed(() => !waiting.value.length && listed.value !== null);

/** What has been typed for that star until it is. */
export const draft = computed(() => {
  let label = BLANK;
  for (const action of waiting.value) label = "field" in action ? { ...label, [action.field]: action.text } : BLANK;
  return label;
});

const canGo = computed(() => {
  const [list, id, [next]] = [listed.value, current.value, waiting.value];
  if (!next || !list || view.value.tab !== "review") return false;
  if (id === null) return list.ids.length >= list.total;
  const seen = onScreen.value?.id === id && !onScreen.value.failed;
  // Its present thumb must be known too, or undo could not bring that back.
  return !("thumb" in next) || (seen && (saved.value.has(id) || trouble.value !== null));
});

const stuck = computed(
  () =>
    view.value.tab !== "review" ||
    queueCut.value === undefined ||
    (current.value === null ? Boolean(failure.value) : onScreen.value?.id === current.value && onScreen.value.failed),
);

/** A star that is not of the class keeps any other that it has been given. */
function classFor(id: string, asked: string, belongs: boolean): string {
  const own = labelOf(id).star_class;
  if (belongs) return asked;
  return own && own.toLowerCase() !== asked.toLowerCase() ? own : `not ${asked}`;
}

function perform(action: Action): void {
  const [id, { review }] = [current.value, view.value];
  if ("run" in action) action.run();
  else if (id === null) {
    if ("text" in action) notify(`The queue has ended, so this was not saved: “${action.text}”`, true);
  } else if ("thumb" in action) {
    const [asked, moved] = [review.errand?.starClass, { review: { ...review, position: review.position + 1 } }];
    if (asked) setLabel(id, "star_class", classFor(id, asked, action.thumb === "interesting"), moved);
    else setLabel(id, "thumb", action.thumb, moved);
  } else {
    const before = action.field === "note" ? labelOf(id).note : ""; // It was typed without seeing that.
    setLabel(id, action.field, [before, action.text].filter(Boolean).join("\n"));
  }
}

function giveUp(): void {
  const thumbs = waiting.value.filter((action) => "thumb" in action).length;
  const typed = waiting.value.flatMap((action) => ("text" in action ? [` Not saved: “${action.text}”`] : []));
  waiting.value = [];
  if (!thumbs && !typed.length) return;
  const notice = notify(`A star that was not on screen has not been labeled.${typed.join("")}`, true);
  if (!typed.length) refused = notice; // Typed text stays until it has been copied.
}

function drain(): void {
  while (canGo.value) {
    const [next, ...rest] = waiting.value;
    batch(() => {
      waiting.value = rest;
      perform(next);
    });
  }
  if (stuck.value && waiting.value.length) giveUp();
}

export function followKeys(): void {
  effect(() => {
    if (waiting.value.length && (canGo.value || stuck.value)) untracked(drain);
  });
  addEventListener("beforeunload", (event) => waiting.value.length && event.preventDefault());
}

function enqueue(action: Action): void {
  waiting.value = [...waiting.value, action];
}

/** A key that is held down goes no faster than the stars appear, so that labeling stops when it is let go. */
export function judge(thumb: Label["thumb"], event?: KeyboardEvent): void {
  if (event?.repeat && waiting.value.length) return;
  dismiss(refused);
  enqueue({ thumb });
}

/** One place past the last star is the end of the queue. */
export function moveTo(position: number): void {
  const next = Math.max(Math.min(position, listed.value?.total ?? 0), 0);
  if (next !== view.value.review.position) changeIn("review", { position: next }, "review");
}

export const step = (by: number) => enqueue({ run: () => moveTo(view.value.review.position + by) });

/** Do something now, or after the keys that are waiting. */
export const inOrder = (run: () => void) => () => (waiting.value.length ? enqueue({ run }) : run());

export function type(field: Field, text: string): void {
  const id = current.value;
  if (caughtUp.value && id !== null) setLabel(id, field, text);
  else {
    const turn = waiting.value.findLastIndex((action) => !("field" in action));
    const others = waiting.value.filter((one, index) => index <= turn || ("field" in one && one.field !== field));
    waiting.value = [...others, { field, text }];
  }
}
