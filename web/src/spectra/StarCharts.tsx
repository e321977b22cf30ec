import { useMemo } from "preact/hooks";
import { Legend } from "../plots/Legend";
import type { Explanation, Star } from "../server/api";
import { view } from "../state/store";
import { theme } from "../state/theme";
import { BAND_NOTE, type Curve, shifted, stackCurve } from "./curves";
import { measuring } from "./measuring";
import { SpectrumChart } from "./SpectrumChart";

const RESIDUAL_NOTE = "below: minus Expected; a departure is scaled to its σ";

/** A star with its neighbors and what was expected of it, over its residual in the sigma of its explanation. */
export function StarCharts({ star, explanation }: { star: Star; explanation?: Explanation }) {
  const { ink, accent, warm, muted } = theme.value;
  const { bands } = view.value.spectra;
  const curves = useMemo(() => {
    const { flux, flux_error: error } = star;
    const own: Curve = {
      color: ink,
      values: flux,
      band: error && bands ? [shifted(flux, error, -1), shifted(flux, error, 1)] : undefined,
      clipped: true,
      measured: true,
    };
    const expected = explanation ? [{ color: warm, values: explanation.expected, symbol: "broad" as const }] : [];
    return [{ ...stackCurve(star.stack, accent, bands), clipped: true }, ...expected, own];
  }, [star, explanation, bands, ink, accent, warm]);
  const residuals = useMemo(
    (): Curve[] => [
      { color: ink, values: explanation?.residual ?? star.flux.map(() => null) },
      ...(explanation ? [{ color: warm, values: explanation.significance, symbol: "bar" as const }] : []),
    ],
    [star, explanation, ink, warm],
  );
  const { stretches = [], defects = [] } = explanation ?? {};
  const flawed = defects.flatMap(({ kind, low, high }) =>
    low === null || high === null ? [] : [{ low, high, color: muted, name: kind }],
  );
  const spans = [...stretches.map(({ low, high }) => ({ low, high, color: warm })), ...flawed];
  const keys = [
    { name: star.flux_error && bands ? "Star ± 1σ" : "Star", color: ink },
    { name: `Median of ${star.stack.stars} neighbors`, color: accent, hint: bands ? BAND_NOTE : undefined },
    { name: "Expected", color: warm },
    ...(flawed.length ? [{ name: "Defect", color: muted, shaded: true }] : []),
  ];
  return (
    <div class="fill charts">
      <div class="keys">
        <Legend keys={keys} />
        <small class="clip" title={RESIDUAL_NOTE}>
          {RESIDUAL_NOTE}
        </small>
      </div>
      <SpectrumChart curves={curves} title="Flux" place={measuring.value ? "only" : "upper"} spans={spans} />
      {!measuring.value && <SpectrumChart curves={residuals} title="Residual (σ)" place="lower" spans={spans} />}
    </div>
  );
}
