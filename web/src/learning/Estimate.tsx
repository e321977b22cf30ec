import { signal } from "@preact/signals";
import { TrendingUp } from "lucide-preact";
import { columnOptions, Select } from "../controls/Fields";
import { Empty } from "../controls/Messages";
import { cellText, count, percent, stars } from "../controls/numbers";
import type { Estimated } from "../server/api";
import { ask } from "../server/client";
import { atlas, columnNamed, loadAtlas } from "../state/atlas";
import { changePanel, select } from "../state/store";
import { Field, Figure, ToolPane } from "./ToolPane";

const chosen = signal("");
const last = signal<{ revision: string; found: Estimated } | null>(null);

/** It also plots the estimate against the catalog's value. */
async function estimate(): Promise<void> {
  const found = await ask("estimate", { column: chosen.value });
  await loadAtlas();
  last.value = { found, revision: atlas.value.stars_revision };
  const [x, y] = [found.column, found.columns[0]].map((column) => ({ column, log: false, flip: false }));
  changePanel(1, { x, y, title: "", equal: false, sun: false, map: null, region: null });
}

function Result({ found }: { found: Estimated }) {
  const { column, columns, disagreeing } = found;
  const withUnit = (value: number) => `${cellText(value, 3)} ${columnNamed(column)?.unit ?? ""}`.trim();
  return (
    <div class="fill list">
      <dl class="figures">
        <Figure name="Median error" value={withUnit(found.median_error)}>
          cross-validated on {stars(found.stars)}. One value for all would miss by{" "}
          {withUnit(found.median_error_of_guess)}.
        </Figure>
        <Figure name="Within one stated error" value={percent(found.within_error)}>
          of those stars. True errors give 68%.
        </Figure>
        <Figure name="Outside" value={count(found.outside)}>
          are unlike the stars that taught. Trust neither their estimate nor its error.
        </Figure>
      </dl>
      <p class="muted">New columns: {columns.join(", ")}.</p>
      <button
        type="button"
        class="button"
        title={disagreeing}
        onClick={() =>
          select({ cut: disagreeing, title: `${column} is over 3 errors from its estimate`, combine: "new" })
        }
      >
        Select the stars that disagree
      </button>
    </div>
  );
}

/** Carry a column from the stars that have it to all. */
export function Estimate() {
  const result = last.value?.revision === atlas.value.stars_revision ? last.value : null;
  const choose = (column: string) => {
    chosen.value = column;
  };
  const fields = (
    <Field name="Column">
      <Select
        label="Column to estimate"
        value={chosen.value}
        other="Choose"
        options={columnOptions(true)}
        onChange={choose}
      />
    </Field>
  );
  return (
    <ToolPane title="Estimate" fields={fields} run={estimate} disabled={!columnNamed(chosen.value)}>
      {result ? (
        <Result found={result.found} />
      ) : (
        <Empty icon={TrendingUp} title="Carry a column to all stars">
          A temperature, say, is learned from the spectra of the stars that have one. No star’s estimate sees its own
          value.
        </Empty>
      )}
    </ToolPane>
  );
}
