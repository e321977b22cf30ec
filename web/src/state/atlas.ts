/** What the atlas holds, kept up to date. */
import { signal } from "@preact/signals";
import type { Axis, Column, Description, Preset } from "../server/api";
import { revision, send } from "../server/client";
import { attempt } from "./notices";

/** Loaded before anything is drawn. */
export const atlas = signal<Description>(undefined as never);

export async function loadAtlas(): Promise<void> {
  const description = await send("get", "atlas", {});
  if (description.revision > (atlas.peek()?.revision ?? "")) atlas.value = description;
}

/** Follow changes made by another tab, by Python or by a rebuild. */
export function followAtlas(): void {
  revision.subscribe((now) => now !== atlas.peek().revision && attempt(loadAtlas));
  addEventListener("focus", () => attempt(loadAtlas));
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
