/** The groups and labels of someone who may not change the atlas. They stay in this browser, and in links. */
import { signal } from "@preact/signals";
import type { Label, Group as SavedGroup } from "../server/api";
import { atlas } from "./atlas";
import { notify } from "./notices";

export type Group = Omit<SavedGroup, "origin">;

export interface OwnWork {
  groups: Group[];
  labels: Record<string, Required<Label>>;
}

export const ownWork = signal<OwnWork>({ groups: [], labels: {} });

const storageKey = () => `oddstar work ${location.pathname} ${atlas.peek().name}`;

function parse(text: string | null): OwnWork {
  const { groups = [], labels = {} }: Partial<OwnWork> = JSON.parse(text ?? "{}");
  return {
    groups: groups.map(({ name, color, cut, size }) => ({
      name: String(name),
      color: /^#[0-9a-f]{6}$/i.test(color) ? color : "#888888",
      cut: String(cut),
      size: Number(size),
    })),
    labels: Object.fromEntries(
      Object.entries(labels).map(([id, { label, note }]) => [id, { label: String(label), note: String(note) }]),
    ),
  };
}

/** Starts from what is stored, since another tab may have written since this one last looked. */
export function changeOwnWork(edit: (work: OwnWork) => Partial<OwnWork>): void {
  const stored = parse(localStorage.getItem(storageKey()));
  const next = { ...stored, ...edit(stored) };
  localStorage.setItem(storageKey(), JSON.stringify(next));
  ownWork.value = next;
}

export function followOwnWork(): void {
  const load = () => {
    ownWork.value = parse(localStorage.getItem(storageKey()));
  };
  load();
  addEventListener("storage", load);
}

/** Add the work that a link carries. Nothing of the visitor's own is overwritten. */
export function adoptLinkedWork(): void {
  const text = new URLSearchParams(location.hash.slice(1)).get("work");
  if (!text) return;
  try {
    const linked = parse(text);
    changeOwnWork(({ groups, labels }) => {
      const fresh = linked.groups.filter((group) => !groups.some((own) => own.cut === group.cut));
      const taken = (name: string) => [...atlas.peek().groups, ...groups].some((own) => own.name === name);
      const freeName = (name: string): string => (taken(name) ? freeName(`${name} (linked)`) : name);
      return {
        groups: [...groups, ...fresh.map((group) => ({ ...group, name: freeName(group.name) }))],
        labels: { ...linked.labels, ...labels },
      };
    });
  } catch {
    notify("The groups and labels in this link cannot be read. Ask for the whole link.", true);
  }
}
