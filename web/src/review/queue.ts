/**
 * The stars to review. One that has been listed keeps its place whatever it is labeled, so none is skipped or
 * comes twice. In the learned order, those that the user has not reached are ranked again after each label.
 */
import { batch, computed, effect, signal } from "@preact/signals";
import { ask, recoveries } from "../server/client";
import { atlas } from "../state/atlas";
import { poolSeries } from "../state/groups";
import { adjust, view } from "../state/store";
import { ownLabels } from "./labels";

export const GALLERY_PAGE = 20;
const CHUNK = 600;
const AHEAD = 250;
const FARTHEST_LINK = 50_000;

interface Queue {
  key: string;
  ids: string[];
  total: number;
  /** The labels that it has learned from. */
  lesson: unknown;
}

const queue = signal<Queue | null>(null);
const failed = signal<{ when: string; text: string } | null>(null);
export const loading = signal(false);
let reached = 0;

/** Undefined if it is a group's that has been deleted. */
export const queueCut = computed(() => (view.value.review.errand ?? poolSeries(view.value.review.pool))?.cut);
const key = computed(() => {
  const { groups, stars_revision } = atlas.value;
  const sizes = groups.filter(({ cut }) => queueCut.value?.includes(cut)).map(({ size }) => size);
  return JSON.stringify([queueCut.value, sizes, view.value.review.by, stars_revision]);
});
const learned = computed(() => view.value.review.by === null);
const lesson = computed(() => learned.value && [atlas.value.revision, ownLabels.value]);
const now = computed(() => `${key.value} ${recoveries.value}`);

/** Null until the stars of the chosen set and order have arrived. */
export const listed = computed(() => (queue.value?.key === key.value ? queue.value : null));
export const failure = computed(() => (failed.value?.when === now.value ? failed.value.text : undefined));
/** Null past the last star too. */
export const current = computed(() => listed.value?.ids[view.value.review.position] ?? null);

export function retry(): void {
  failed.value = null;
}

/** List the stars as they are now, from the first. */
export function startAgain(): void {
  batch(() => {
    adjust({ review: { ...view.value.review, position: 0 } });
    queue.value = null;
  });
}

function keptIds(): string[] {
  return listed.peek()?.ids.slice(0, learned.peek() ? reached + 1 : undefined) ?? [];
}

async function extend(where: string): Promise<void> {
  const asked = { key: key.peek(), lesson: lesson.peek() };
  const { by, position } = view.peek().review;
  const skip = keptIds();
  const limit = CHUNK + Math.min(Math.max(position - skip.length, 0), FARTHEST_LINK);
  const { ids, remaining } = await ask("queue", { where, by, skip, limit, labels: by ? {} : ownLabels.peek() });
  if (asked.key !== key.peek()) return;
  const [first, kept, { review }] = [!listed.peek(), keptIds(), view.peek()];
  const all = [...new Set([...kept, ...ids])];
  batch(() => {
    queue.value = { ...asked, ids: all, total: all.length + remaining - ids.length };
    if (!first) return;
    reached = review.position && Math.max(all.indexOf(review.at ?? ""), 0);
    adjust({ review: { ...review, position: reached } });
  });
}

/** Keep the queue filled and the open star its current one, until the returned function is called. */
export function followQueue(): () => void {
  return effect(() => {
    const [{ tab, star, review }, list, id] = [view.value, listed.value, current.value];
    if (tab !== "review" || queueCut.value === undefined) return;
    const { position, gallery, at } = review;
    reached = Math.max(reached, gallery ? position - (position % GALLERY_PAGE) + GALLERY_PAGE - 1 : position);
    if (list && (star !== id || (at ?? null) !== id)) adjust({ star: id, review: { ...review, at: id ?? undefined } });

    const short = list && list.ids.length < Math.min(list.total, position + AHEAD);
    if (loading.value || failure.value || (list && !short && list.lesson === lesson.value)) return;
    const when = now.value;
    loading.value = true;
    extend(queueCut.value)
      .catch((error: Error) => {
        failed.value = { when, text: error.message };
      })
      .finally(() => {
        loading.value = false;
      });
  });
}
