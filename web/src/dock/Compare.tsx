import { GitCompareArrows } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Select } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { cellText } from "../controls/numbers";
import { onPaper, SaveFigure } from "../plots/SaveFigure";
import type { Comparison } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { ChartControls, chartChoices } from "../spectra/ChartControls";
import { MeasureWindow, measure } from "../spectra/MeasureWindow";
import { zoomSpectra } from "../spectra/SpectrumChart";
import { StackCharts } from "../spectra/StackCharts";
import { reworded } from "../spectra/units";
import { atlas, columnNamed } from "../state/atlas";
import { groupPools, poolSeries, type Series } from "../state/groups";
import { attempt, notify } from "../state/notices";
import { changeIn, showColumn, view } from "../state/store";
import { theme } from "../state/theme";

/** A comparison includes the slope and the Ca II width even before they are measured for every star. */
function look(column: string): void {
  if (columnNamed(column)) showColumn(column);
  else {
    notify(`Measuring ${column} for every star…`);
    attempt(() => measure({ kind: column === "slope" ? "slope" : "calcium" }));
  }
}

function Differences({ columns, stretches, sampling }: Comparison) {
  return (
    <div class="fill list">
      <h4 title="From −1 (always lower in the first set) to +1 (always higher)">
        Columns that separate them, with effect size
      </h4>
      {sampling && (
        <p>
          <small>{sampling}</small>
        </p>
      )}
      {columns.map(({ column, effect, summary }) => (
        <button
          key={column}
          type="button"
          class="item effect"
          title="Color and histogram by it"
          disabled={!columnNamed(column) && !atlas.value.owner}
          onClick={() => look(column)}
        >
          <b class="clip">{column}</b>
          <i style={{ backgroundSize: `${100 * Math.abs(effect)}% 100%` }} />
          <span class="end">{effect.toFixed(2)}</span>
          <small>{summary}</small>
        </button>
      ))}
      <h4>Where their spectra differ</h4>
      {stretches.map(({ low, high, difference, line }) => (
        <button key={low} type="button" class="item" onClick={() => zoomSpectra([low - 1, high + 1])}>
          <span class="grow">
            {reworded(`${low.toFixed(2)}–${high.toFixed(2)} nm`)} <small>{line}</small>
          </span>
          {cellText(difference, 2)}
        </button>
      ))}
      {!stretches.length && <p class="muted">Nowhere clearly.</p>}
    </div>
  );
}

function Spectra({ comparison, first, second }: { comparison: Comparison; first: Series; second: Series | null }) {
  const { gray, warm } = theme.value;
  const series = useMemo(
    () => [
      { name: "The rest", color: gray, ...second, stack: comparison.second },
      { ...first, stack: comparison.first },
    ],
    [comparison, first, second, gray],
  );
  return (
    <StackCharts series={series} spans={comparison.stretches.map(({ low, high }) => ({ low, high, color: warm }))} />
  );
}

export function Compare() {
  const { compare } = view.value;
  const [first, second] = [poolSeries(compare.first), compare.second === "rest" ? null : poolSeries(compare.second)];
  const answer = useAnswer("comparison", first?.cut && (second === null || second?.cut) ? { first, second } : null);
  const { value, question } = answer;
  const printed = (series: Series) => onPaper([series], theme.value.ink)[0];
  const figure =
    value && question
      ? { ...chartChoices(), first: printed(question.first), second: question.second && printed(question.second) }
      : null;
  const pools: [string, string][] = [["selection", "Selection"], ...groupPools.value];
  return (
    <>
      <section class="pane grow" aria-label="Compared spectra">
        <header class="bar">
          <Select
            label="First set"
            value={compare.first}
            other="Choose"
            options={pools}
            onChange={(next) => changeIn("compare", { first: next })}
          />
          <small>against</small>
          <Select
            label="Second set"
            value={compare.second}
            other="Choose"
            options={[["rest", "The rest"], ...pools]}
            onChange={(next) => changeIn("compare", { second: next })}
          />
          <span class="grow" />
          <ChartControls />
          <SaveFigure path="figures/comparison" question={figure} />
        </header>
        <MeasureWindow />
        <div class="stage">
          {value && question && <Spectra comparison={value} {...question} />}
          {!value && !answer.busy && (
            <Empty icon={GitCompareArrows} title="What sets some stars apart?">
              Select stars or choose a group, to rank the columns and wavelengths in which they differ from others.
            </Empty>
          )}
          <Status of={[answer]} />
        </div>
      </section>
      {value && (
        <aside class="stage details wide" aria-label="Differences">
          <Differences {...value} />
        </aside>
      )}
    </>
  );
}
