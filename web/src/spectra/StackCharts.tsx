import { useMemo } from "preact/hooks";
import { count } from "../controls/numbers";
import { type Key, Legend } from "../plots/Legend";
import type { Stack, Values } from "../server/api";
import { view } from "../state/store";
import { theme } from "../state/theme";
import { BAND_NOTE, type Curve, type Span, shifted, stackCurve } from "./curves";
import { measuring } from "./measuring";
import { SpectrumChart } from "./SpectrumChart";

interface Props {
  series: (Key & { stack: Stack })[];
  /** Scaled to the last series. */
  model?: { name: string; flux: Values } | null;
  spans?: Span[];
}

function sizeText({ stars, selected }: Stack): string {
  return stars < selected ? `random ${count(stars)} of ${count(selected)}` : count(selected);
}

/** Medians with their bands, over each one's difference from the first. */
export function StackCharts({ series, model, spans }: Props) {
  const { bands } = view.value.spectra;
  const { warm } = theme.value;
  const [curves, differences] = useMemo(() => {
    const upper = series.map(({ stack, color }): Curve => ({ ...stackCurve(stack, color, bands), measured: true }));
    const lower = upper
      .slice(1)
      .map(({ color, values }): Curve => ({ color, values: shifted(values, upper[0].values, -1) }));
    if (model) {
      lower.push({ color: warm, values: shifted(model.flux, upper[upper.length - 1].values, -1), symbol: "dashes" });
      upper.push({ color: warm, values: model.flux, symbol: "dashes" });
    }
    return [upper, lower];
  }, [series, model, bands, warm]);
  const keys = series.map(({ name, color, stack }) => ({ name, color, detail: sizeText(stack) }));
  const notes = [
    series.length > 1 && `below: minus ${series[0].name}`,
    model && `model: scaled to, and minus, ${series[series.length - 1].name}`,
    "line: median",
    bands && BAND_NOTE,
  ]
    .filter(Boolean)
    .join(" · ");
  // The fields of a measurement take the room of the differences.
  const below = differences.length > 0 && !measuring.value;
  return (
    <div class="fill charts">
      <div class="keys">
        <Legend keys={model ? [...keys, { name: model.name, color: warm }] : keys} />
        {!measuring.value && (
          <small class="clip" title={notes}>
            {notes}
          </small>
        )}
      </div>
      <SpectrumChart curves={curves} title="Flux" place={below ? "upper" : "only"} spans={spans} />
      {below && <SpectrumChart curves={differences} title="Difference" place="lower" spans={spans} />}
    </div>
  );
}
