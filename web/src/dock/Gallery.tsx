import { Status } from "../controls/Messages";
import { Legend } from "../plots/Legend";
import type { Row } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { Sketch } from "../spectra/Sketch";
import { labelOf } from "../state/labels";
import { view } from "../state/store";
import { theme } from "../state/theme";

export function Gallery({ rows, onOpen }: { rows: Row[]; onOpen: (index: number) => void }) {
  const answer = useAnswer("gallery", rows.length ? { ids: rows.map((row) => row.source_id) } : null);
  const { ink, accent } = theme.value;
  return (
    <section class="pane grow" aria-label="Gallery">
      <header class="bar">
        <h2 class="grow">Gallery</h2>
        <Legend
          keys={[
            { name: "Star", color: ink },
            { name: "Median of its neighbors", color: accent },
          ]}
        />
      </header>
      <div class="stage">
        <div class="fill tiles">
          {rows.map((row, index) => {
            const spectra = answer.value?.find(({ source_id }) => source_id === row.source_id);
            const { label } = labelOf(row);
            return (
              <button
                key={row.source_id}
                type="button"
                class="tile"
                aria-current={row.source_id === view.value.star}
                onClick={() => onOpen(index)}
              >
                <span class="row">
                  <b>{row.rank}</b>
                  <small class="grow clip">{row.source_id}</small>
                  {label && <span class="badge clip">{label}</span>}
                </span>
                <Sketch
                  curves={
                    spectra
                      ? [
                          { color: accent, values: spectra.median },
                          { color: ink, values: spectra.flux },
                        ]
                      : []
                  }
                />
              </button>
            );
          })}
        </div>
        <Status of={[answer]} />
      </div>
    </section>
  );
}
