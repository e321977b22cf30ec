/** Named groups: the atlas's, and those that a visitor keeps in the browser. */
import { computed, signal } from "@preact/signals";
import type { Group, Series } from "../server/api";
import { ask, send } from "../server/client";
import { atlas, loadAtlas } from "./atlas";
import { notify } from "./notices";
import { change, record, view, where } from "./store";
import { theme } from "./theme";
import type { Pool } from "./view";
import { changeOwnWork, newId, ownWork } from "./visitor";

export type { Series };

export const groups = computed(() => [...atlas.value.groups, ...ownWork.value.groups]);

/** Links of version 0.1 have a group's name in place of its id. */
const means = (key: string, { id, name }: Group) => key === id || key === name;

export const isHidden = (group: Group) => view.value.hiddenGroups.some((key) => means(key, group));

export function toggleHidden(group: Group): void {
  const others = view.value.hiddenGroups.filter((key) => !means(key, group));
  change({ hiddenGroups: isHidden(group) ? others : [...others, group.id] });
}

export const poolOf = ({ id }: Group): Pool => `group:${id}`;

export const shownGroups = computed<Series[]>(() =>
  groups.value
    .filter((group) => !isHidden(group))
    .slice(0, atlas.value.limits.series - 2) // All stars and the selection take two.
    .map(({ name, color, cut }) => ({ name, color, cut })),
);

export const allStars = computed<Series>(() => ({ name: "All stars", color: theme.value.gray, cut: "" }));
export const selection = computed<Series>(() => ({
  name: "Selection",
  color: theme.value.ink,
  cut: where.value,
  beneath: true,
}));

/** The cuts of the groups that have exactly the stars of the cut `where`, as the server last said. */
export const twins = signal({ where: "", cuts: [] as string[] });

/** The shown groups, then the selection unless it is one of them. */
export const shownSeries = computed(() => {
  const same = [where.value, ...(twins.value.where === where.value ? twins.value.cuts : [])];
  const distinct = where.value && !shownGroups.value.some(({ cut }) => same.includes(cut));
  return distinct ? [...shownGroups.value, selection.value] : shownGroups.value;
});

/** Nothing for "rest", or for a group that has been deleted. */
export function poolSeries(pool: Pool): Series | undefined {
  if (pool === "all") return allStars.value;
  if (pool === "selection") return selection.value;
  const group = groups.value.find((one) => pool.startsWith("group:") && means(pool.slice("group:".length), one));
  return group && { name: group.name, color: group.color, cut: group.cut };
}

export const groupPools = computed(() => groups.value.map((group): [Pool, string] => [poolOf(group), group.name]));

const isOwn = (group: Group) => ownWork.value.groups.some(({ id }) => id === group.id);

export const canEdit = (group: Group) => atlas.value.owner || isOwn(group);

function requireFree(name: string): void {
  if (groups.value.some((group) => group.name === name)) throw new Error(`There is a group named “${name}” already.`);
}

export function freeName(stem: string): string {
  let number = 1;
  while (groups.value.some(({ name }) => name === `${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}

/** With `unlessSaved`, stars that are a group already are not saved again. */
export async function saveGroup(name: string, cut: string, unlessSaved = false): Promise<void> {
  requireFree(name);
  if (atlas.value.owner) {
    await send("post", "groups", { name, where: cut, unless_saved: unlessSaved });
    return loadAtlas();
  }
  if (unlessSaved && groups.value.some((group) => group.cut === cut)) return;
  const { size, problem } = await ask("check", { where: cut });
  if (problem) throw new Error(problem);
  const { palette } = atlas.value;
  const unused = palette.find((color) => !groups.value.some((group) => group.color === color));
  const color = unused ?? palette[groups.value.length % palette.length];
  changeOwnWork((work) => ({ groups: [...work.groups, { id: newId(), name, color, cut, size }] }));
}

export async function editGroup(group: Group, name: string, color: string): Promise<void> {
  const { id } = group;
  const set = async (looks: { name: string; color: string }) => {
    if (!isOwn(group)) return send("patch", "groups", { id, ...looks }).then(loadAtlas);
    changeOwnWork((work) => ({ groups: work.groups.map((own) => (own.id === id ? { ...own, ...looks } : own)) }));
  };
  if (name !== group.name) requireFree(name);
  await set({ name, color });
  record({ undo: () => set({ name: group.name, color: group.color }), redo: () => set({ name, color }) });
}

export async function deleteGroup(group: Group): Promise<void> {
  const { id } = group;
  const work = isOwn(group)
    ? {
        redo: () => changeOwnWork(({ groups }) => ({ groups: groups.filter((own) => own.id !== id) })),
        undo: () => changeOwnWork(({ groups }) => ({ groups: [...groups, group] })),
      }
    : {
        redo: () => send("delete", "groups", { id }).then(loadAtlas),
        undo: () => ask("groups/restore", { id }).then(loadAtlas),
      };
  await work.redo();
  record(work);
  notify(`Deleted “${group.name}”. Undo brings it back.`);
}

export function colorByGroups(): void {
  change({ panels: view.value.panels.map((panel) => ({ ...panel, color: { ...panel.color, kind: "groups" } })) });
}
