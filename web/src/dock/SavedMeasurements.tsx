import { DeleteButton } from "../controls/Buttons";
import type { SavedMeasurement, Window } from "../server/api";
import { send } from "../server/client";
import { redoMeasuring } from "../spectra/measuring";
import { reworded } from "../spectra/units";
import { atlas, loadAtlas } from "../state/atlas";
import { adjust, change, showColumn, view } from "../state/store";
import { firstView, withoutColumns } from "../state/view";

async function remove({ name, columns }: SavedMeasurement): Promise<void> {
  adjust(withoutColumns(view.value, firstView(atlas.value), columns));
  await send("delete", "measurements", { name });
  await loadAtlas();
}

function redo(name: string, window: Window): void {
  const room = 3 * (window.high - window.low);
  redoMeasuring(name, window);
  change({ tab: "spectra", spectra: { ...view.value.spectra, range: [window.low - room, window.high + room] } });
}

export function SavedMeasurements({ saved }: { saved: SavedMeasurement[] }) {
  const { owner } = atlas.value;
  return (
    <ul aria-label="Measured">
      {saved.map((one) => {
        const { name, columns, definition, window } = one;
        return (
          <li key={name} class="tool saved">
            <button type="button" class="grow" title="Color and histogram by it" onClick={() => showColumn(columns[0])}>
              <b>{name}</b>
              <p class="muted">{reworded(definition)}</p>
            </button>
            {window && (
              <button type="button" class="button" disabled={!owner} onClick={() => redo(name, window)}>
                Redo
              </button>
            )}
            <DeleteButton action={() => remove(one)} disabled={!owner} />
          </li>
        );
      })}
    </ul>
  );
}
