/** The owner's labels on their way to the atlas. They wait in the browser's storage until it has them. */
import { batch, signal } from "@preact/signals";
import type { Label, LabelChange, Labels } from "../server/api";
import { send, Unreachable } from "../server/client";
import { atlas } from "../state/atlas";

const RETRY_MS = 2000;
const AT_ONCE = 200;

/** What the atlas has, for the stars that have been asked about. */
export const saved = signal(new Map<string, { label: Label; revision: string }>());
/** One for each star. All tabs share the list. */
export const unsaved = signal<LabelChange[]>([]);
export const sending = signal(false);
/** Why the server did not take some of them. */
export const refusal = signal<string | null>(null);

const storageKey = () => `oddstar unsaved ${location.pathname} ${atlas.peek().key}`;
const stored = (): LabelChange[] => JSON.parse(localStorage.getItem(storageKey()) ?? "[]");
const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

function store(changes: LabelChange[]): void {
  unsaved.value = changes;
  if (changes.length) localStorage.setItem(storageKey(), JSON.stringify(changes));
  else localStorage.removeItem(storageKey());
}

/** Take in what the server said of some stars, unless it has said something later. */
export function learn(ids: string[], { labels, revision }: Labels): void {
  const next = new Map(saved.peek());
  labels.forEach((label, index) => {
    if (label && revision >= (next.get(ids[index])?.revision ?? "")) next.set(ids[index], { label, revision });
  });
  saved.value = next;
}

/** What is left of a change once `taken` have been saved: nothing, unless it was edited meanwhile. */
function leftOf(change: LabelChange, taken: LabelChange[]): LabelChange[] {
  const sent = taken.find(({ source_id }) => source_id === change.source_id);
  if (same(sent, change)) return [];
  return [sent?.note === undefined ? change : { ...change, note_was: sent.note }];
}

async function flush(): Promise<void> {
  const changes = stored().slice(-AT_ONCE);
  if (sending.peek() || !changes.length) return;
  sending.value = true;
  const answer = await send("put", "labels", { atlas: atlas.peek().key, changes }).catch((error: Error) => error);
  batch(() => {
    sending.value = false;
    if (answer instanceof Error) {
      refusal.value = answer instanceof Unreachable ? null : answer.message;
      return;
    }
    refusal.value = answer.problem;
    learn(
      changes.map(({ source_id }) => source_id),
      answer,
    );
    const taken = changes.filter((_, index) => answer.labels[index]);
    store(stored().flatMap((change) => leftOf(change, taken)));
    if (taken.length) flush();
  });
}

export function save(change: LabelChange): void {
  const all = stored();
  const earlier = all.find(({ source_id }) => source_id === change.source_id);
  const note_was = earlier?.note_was ?? change.note_was;
  store([...all.filter((other) => other !== earlier), { ...earlier, ...change, note_was }]);
  flush();
}

export function discardUnsaved(): void {
  store([]);
  refusal.value = null;
}

/** Send what an earlier page left, and try again for as long as anything is unsaved. */
export function followUnsaved(): void {
  const load = () => {
    unsaved.value = stored();
  };
  let before = unsaved.peek();
  load();
  flush();
  addEventListener("storage", load);
  setInterval(() => {
    if (same(before, unsaved.peek())) flush(); // A list that still changes is being sent by the tab that changes it.
    before = unsaved.peek();
  }, RETRY_MS);
}
