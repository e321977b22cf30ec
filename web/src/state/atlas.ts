/** What the atlas holds, kept up to date. */
import { signal } from "@preact/signals";
import type { Axis, Column, Description, Preset } from "../server/api";
import { revision, send, trouble } from "../server/client";

const RETRY_MS = 2000;
const PINNED_GROUP = /in_group\('(?:[^']|'')*@([0-9a-f]{8})'\)/g;

/** Loaded before anything is drawn. */
export const atlas = signal<Description>(undefined as never);

export async function loadAtlas(): Promise<void> {
  const description = await send("get", "atlas", {});
  if (description.key !== (atlas.peek() ?? description).key) location.replace(location.pathname);
  else if (description.revision > (atlas.peek()?.revision ?? "")) atlas.value = description;
}

/** Follow changes made by another tab, by Python or by a rebuild, and look for a server that has gone. */
export function followAtlas(): void {
  let looking = false;
  const look = async () => {
    if (looking) return;
    looking = true;
    const loaded = await loadAtlas().then(
      () => true,
      () => false, // Every view that asks says why.
    );
    looking = false;
    if (loaded) catchUp();
  };
  const catchUp = () => (revision.peek() ?? "") > atlas.peek().revision && look();
  revision.subscribe(catchUp);
  addEventListener("focus", look);
  setInterval(() => trouble.peek() && look(), RETRY_MS);
}

/** A cut names a group by its id, and by the name that it had then. This gives each its present name. */
export function withPresentNames(cut: string): string {
  return cut.replace(PINNED_GROUP, (old, id) => atlas.value.groups.find((group) => group.id === id)?.cut ?? old);
}

/** How a panel's axes are written in a cut. A map's term names its layout, and changes with it. */
export function termsOf({ x, y }: Preset): [string, string] {
  const term = ({ column, log }: Axis) => {
    const name = columnNamed(column)?.term ?? column;
    return log ? `log10(${name})` : name;
  };
  return [term(x), term(y)];
}

export function columnNamed(name: string): Column | undefined {
  return atlas.value.columns.find((column) => column.name === name);
}

export function columnTitle(name: string): string {
  const unit = columnNamed(name)?.unit;
  return unit ? `${name} (${unit})` : name;
}
