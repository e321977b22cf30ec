import { signal } from "@preact/signals";
import { X } from "lucide-preact";
import { useState } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { Form } from "../controls/Fields";
import type { Question, Range } from "../server/api";
import { ask } from "../server/client";
import { loadAtlas } from "../state/atlas";
import { attempt, notify } from "../state/notices";
import { showColumn } from "../state/store";

/** While measuring, a drag on a spectrum marks a window and does not zoom. */
export const measuring = signal(false);
export const draggedWindow = signal<Range | null>(null);

export function setMeasuring(on: boolean): void {
  measuring.value = on;
  draggedWindow.value = null;
}

/** Measure every star, and show the new column. */
export async function measure(what: Question<"measurements">): Promise<void> {
  const { columns, shown } = await ask("measurements", what);
  await loadAtlas();
  notify(`Measured for every star: ${columns.join(", ")}.`);
  showColumn(shown);
}

export function MeasureWindow() {
  const [busy, setBusy] = useState(false);
  if (!measuring.value) return null;
  const range = draggedWindow.value;
  const submit = async (field: (name: string) => string) => {
    setBusy(true);
    const window = {
      kind: "width" as const,
      low: Number(field("low")),
      high: Number(field("high")),
      name: field("name"),
    };
    await attempt(() => measure(window).then(() => setMeasuring(false)));
    setBusy(false);
  };
  return (
    <Form key={range?.join()} class="bar measuring" onSubmit={submit}>
      <span class="grow clip">{range ? "Window (nm)" : "Drag across a line"}</span>
      {["low", "high"].map((name, end) => (
        <input
          key={name}
          name={name}
          aria-label={`Window ${name}`}
          type="number"
          step="any"
          required
          defaultValue={range?.[end].toFixed(2)}
        />
      ))}
      <input name="name" aria-label="Column name" placeholder="Column name" />
      <button type="submit" class="button primary" aria-busy={busy}>
        Measure width
      </button>
      <IconButton icon={X} title="Stop measuring" onClick={() => setMeasuring(false)} />
    </Form>
  );
}
