/** Thumbs, classes and notes: in the atlas for its owner, in the browser for a visitor. */
import { computed, signal } from "@preact/signals";
import { useEffect, useLayoutEffect } from "preact/hooks";
import type { Label, LabelCount } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { atlas } from "../state/atlas";
import { listedIds } from "../state/steps";
import { record } from "../state/store";
import type { View } from "../state/view";
import { changeOwnWork, ownWork } from "../state/visitor";
import { learn, save, saved, unsaved } from "./saving";

export type Field = keyof Label;

export const BLANK: Label = { thumb: "", star_class: "", note: "" };
const NONE: Record<string, Label> = {};

/** The labels that go with a request: the server knows the owner's already. */
export const ownLabels = computed(() => (atlas.value.owner ? NONE : ownWork.value.labels));

/** The star whose spectrum is on screen, or has failed to load. No other can be given a thumb. */
export const onScreen = signal<{ id: string; failed: boolean } | null>(null);

/** Tell `onScreen` of a star once it has been painted. */
export function useOnScreen(id: string | null, drawn: boolean, failed: boolean): void {
  useEffect(() => {
    if (id === null || !(drawn || failed)) return;
    const mine = { id, failed };
    onScreen.value = mine;
    return () => {
      if (onScreen.peek() === mine) onScreen.value = null;
    };
  }, [id, drawn, failed]);
}

/** Keep `labelOf` true for these stars. */
export function useLabels(ids: string[]): void {
  const { value, question } = useAnswer("labels", ids.length ? { ids } : null);
  useLayoutEffect(() => value && question && learn(question.ids, value), [value, question]);
}

export function labelOf(id: string): Label {
  if (Object.hasOwn(ownLabels.value, id)) return ownLabels.value[id];
  const { thumb, star_class, note } = saved.value.get(id)?.label ?? BLANK;
  const change = unsaved.value.find(({ source_id }) => source_id === id);
  return { thumb: change?.thumb ?? thumb, star_class: change?.star_class ?? star_class, note: change?.note ?? note };
}

function write(id: string, part: Partial<Label>, note_was?: string): void {
  if (atlas.value.owner) save({ source_id: id, ...part, note_was });
  else {
    const label = { ...labelOf(id), ...part };
    changeOwnWork(({ labels: { [id]: _, ...others } }) => ({
      labels: label.thumb || label.star_class || label.note ? { ...others, [id]: label } : others,
    }));
  }
}

/** Change one field as a step of undo, which `moved` is a part of. All the typing in a field is one step. */
export function setLabel(id: string, field: Field, text: string, moved?: Partial<View>): void {
  const before = labelOf(id)[field];
  const set = (to: string) => write(id, { [field]: to }, field === "note" ? labelOf(id).note : undefined);
  set(text);
  record(
    { undo: () => set(before), redo: () => set(text), name: field === "thumb" || moved ? "" : `${field} ${id}` },
    moved,
  );
}

/** Each thumb and class in use, and the notes, with the cut that selects their stars. */
export const labelCounts = computed(() => {
  const mine = (["thumb", "star_class", "note"] as const).flatMap((field): LabelCount[] => {
    const stars = new Map<string, string[]>();
    for (const [id, { [field]: text }] of Object.entries(ownLabels.value)) {
      const label = field === "note" ? "with a note" : text;
      if (text) stars.set(label, [...(stars.get(label) ?? []), id]);
    }
    return [...stars].map(([label, ids]) => ({ field, label, size: ids.length, cut: listedIds(ids) }));
  });
  return [...atlas.value.labels.map((one) => ({ ...one, own: false })), ...mine.map((one) => ({ ...one, own: true }))];
});
