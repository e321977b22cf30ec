/** The groups and labels of someone who may not change the atlas. They stay in this browser, and in links. */
import { signal } from "@preact/signals";
import type { Group, Label } from "../server/api";
import { atlas } from "./atlas";
import { notify } from "./notices";

export interface OwnWork {
  groups: Group[];
  labels: Record<string, Label>;
}

export const ownWork = signal<OwnWork>({ groups: [], labels: {} });

const storageKey = () => `oddstar work ${location.pathname} ${atlas.peek().name}`;

/** Version 0.1 kept one `label`, which was a thumb or a class. */
function parseLabel({ label = "", thumb, star_class, note }: Label & { label?: string }): Label {
  const known = (["interesting", "not interesting"] as const).find((one) => one === (thumb ?? label));
  return { thumb: known ?? "", star_class: String(star_class ?? (known ? "" : label)), note: String(note) };
}

/** Not `randomUUID`, which a page on plain HTTP lacks. */
export const newId = () => Math.random().toString(36).slice(2);

function parse(text: string | null): OwnWork {
  const { groups = [], labels = {} }: Partial<OwnWork> = JSON.parse(text ?? "{}");
  return {
    groups: groups.map(({ id, name, color, cut, size }) => ({
      id: String(id ?? name),
      name: String(name),
      color: /^#[0-9a-f]{6}$/i.test(color) ? color : "#888888",
      cut: String(cut),
      size: Number(size),
    })),
    labels: Object.fromEntries(Object.entries(labels).map(([id, label]) => [id, parseLabel(label)])),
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
      const taken = (name: string) =>
        [...atlas.peek().groups, ...groups].some((own) => own.name === name || own.id === name);
      const freeName = (name: string): string => (taken(name) ? freeName(`${name} (linked)`) : name);
      return {
        groups: [
          ...groups,
          ...fresh.map((group) => ({ ...group, id: taken(group.id) ? newId() : group.id, name: freeName(group.name) })),
        ],
        labels: { ...linked.labels, ...labels },
      };
    });
  } catch {
    notify("The groups and labels in this link cannot be read. Ask for the whole link.", true);
  }
}
