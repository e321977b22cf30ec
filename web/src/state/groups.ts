/** Named groups: the atlas's, and those that a visitor keeps in the browser. */
import { computed } from "@preact/signals";
import type { Series } from "../server/api";
import { ask, send } from "../server/client";
import { atlas, loadAtlas } from "./atlas";
import { notify } from "./notices";
import type { Step } from "./steps";
import { adjust, change, view, where } from "./store";
import { theme } from "./theme";
import type { Pool } from "./view";
import { changeOwnWork, type Group, ownWork } from "./visitor";

export type { Series };

export const groups = computed(() => [...atlas.value.groups, ...ownWork.value.groups]);

export const shownGroups = computed<Series[]>(() =>
  groups.value
    .filter(({ name }) => !view.value.hiddenGroups.includes(name))
    .slice(0, atlas.value.limits.series - 2) // All stars and the selection take two.
    .map(({ name, color, cut }) => ({ name, color, cut })),
);

export const allStars = computed<Series>(() => ({ name: "All stars", color: theme.value.gray, cut: "" }));
export const selection = computed<Series>(() => ({ name: "Selection", color: theme.value.ink, cut: where.value }));

/** The shown groups, then the selection unless it is one of them. */
export const shownSeries = computed(() => {
  const distinct = where.value && !shownGroups.value.some(({ cut }) => cut === where.value);
  return distinct ? [...shownGroups.value, selection.value] : shownGroups.value;
});

export function poolSeries(pool: Pool): Series | undefined {
  if (pool === "all") return allStars.value;
  if (pool === "selection") return selection.value;
  const group = groups.value.find(({ name }) => pool === `group:${name}`);
  return group && { name: group.name, color: group.color, cut: group.cut };
}

export const groupPools = computed(() => groups.value.map(({ name }): [Pool, string] => [`group:${name}`, name]));

const isOwn = (name: string) => ownWork.value.groups.some((group) => group.name === name);

export const canEdit = (group: Group) => atlas.value.owner || isOwn(group.name);

function requireFree(name: string): void {
  if (groups.value.some((group) => group.name === name)) throw new Error(`There is a group named “${name}” already.`);
}

export function freeName(stem: string): string {
  let number = 1;
  while (groups.value.some(({ name }) => name === `${stem} ${number}`)) number++;
  return `${stem} ${number}`;
}

export async function saveGroup(name: string, cut: string): Promise<void> {
  requireFree(name);
  if (atlas.value.owner) {
    await send("post", "groups", { name, where: cut });
    return loadAtlas();
  }
  const { size, problem } = await ask("check", { where: cut });
  if (problem) throw new Error(problem);
  const { palette } = atlas.value;
  const unused = palette.find((color) => !groups.value.some((group) => group.color === color));
  const color = unused ?? palette[groups.value.length % palette.length];
  changeOwnWork((work) => ({ groups: [...work.groups, { name, color, cut, size }] }));
}

export async function editGroup(group: Group, name: string, color: string): Promise<void> {
  if (name !== group.name) requireFree(name);
  if (isOwn(group.name)) {
    changeOwnWork((work) => ({
      groups: work.groups.map((own) => (own.name === group.name ? { ...own, name, color } : own)),
    }));
    return;
  }
  await send("patch", "groups", { name: group.name, new_name: name, color });
  await loadAtlas();
}

export async function deleteGroup({ name }: Group): Promise<void> {
  if (isOwn(name)) return changeOwnWork((work) => ({ groups: work.groups.filter((own) => own.name !== name) }));
  await send("delete", "groups", { name });
  await loadAtlas();
}

/** Keep the view true when a group of the atlas is renamed or deleted, here or anywhere else. */
export function followGroups(): void {
  let before = atlas.peek().groups;
  atlas.subscribe(({ groups: now }) => {
    const added = now.filter(({ name }) => !before.some((old) => old.name === name));
    const gone = before.filter(({ name }) => !now.some((group) => group.name === name));
    before = now;
    for (const old of gone) {
      const renamed = added.find(({ origin }) => origin === old.origin);
      const { steps } = view.peek();
      if (!steps.some(({ cut }) => cut === old.cut)) continue;
      const successor = (step: Step) => (renamed ? [{ ...step, cut: renamed.cut, title: renamed.name }] : []);
      adjust({ steps: steps.flatMap((step) => (step.cut === old.cut ? successor(step) : [step])) });
      if (!renamed) notify(`The group “${old.name}” was deleted, so it has left the selection.`);
    }
  });
}

export function colorByGroups(): void {
  change({ panels: view.value.panels.map((panel) => ({ ...panel, color: { ...panel.color, kind: "groups" } })) });
}
