/** Labels and notes: in the atlas for its owner, in the browser for a visitor. */
import { computed } from "@preact/signals";
import type { Cell, Label } from "../server/api";
import { send } from "../server/client";
import { atlas } from "./atlas";
import { listedIds } from "./steps";
import { changeOwnWork, ownWork } from "./visitor";

export const INTERESTING = "interesting";
export const NOT_INTERESTING = "not interesting";

/** The labels that go with a request: the server knows the owner's already. */
export const ownLabels = computed(() => (atlas.value.owner ? {} : ownWork.value.labels));

/** A star's label and note, given those that the atlas has. */
export function labelOf(star: { source_id: string; label?: Cell; note?: Cell }): Required<Label> {
  return ownLabels.value[star.source_id] ?? { label: String(star.label ?? ""), note: String(star.note ?? "") };
}

let saving: Promise<unknown> = Promise.resolve();

/** Saves are sent one after another, so that the last one made is the one kept. */
export async function saveLabel(source_id: string, part: Partial<Label>): Promise<void> {
  if (!atlas.value.owner) {
    return changeOwnWork(({ labels }) => ({
      labels: { ...labels, [source_id]: { ...(labels[source_id] ?? { label: "", note: "" }), ...part } },
    }));
  }
  const save = () => send("put", "labels", { source_id, ...part });
  saving = saving.then(save, save);
  await saving;
}

/** Each label in use, with the cut that selects its stars. */
export const labelGroups = computed(() => {
  const own = new Map<string, string[]>();
  for (const [id, { label }] of Object.entries(ownLabels.value)) {
    if (label) own.set(label, [...(own.get(label) ?? []), id]);
  }
  const mine = [...own].map(([label, ids]) => ({ label, size: ids.length, cut: listedIds(ids), own: true }));
  return [...atlas.value.labels.map((group) => ({ ...group, own: false })), ...mine];
});
