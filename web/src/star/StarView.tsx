import { ExternalLink } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { Status } from "../controls/Messages";
import { Legend } from "../plots/Legend";
import { SaveFigure } from "../plots/SaveFigure";
import type { Explanation, Range, Star } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { ChartControls } from "../spectra/ChartControls";
import { BAND_NOTE, type Curve, shifted, stackCurve } from "../spectra/curves";
import { MeasureWindow } from "../spectra/MeasureWindow";
import { SpectrumChart } from "../spectra/SpectrumChart";
import { view } from "../state/store";
import { theme } from "../state/theme";
import { detail, StarDetails } from "./StarDetails";

function StarCharts({ star, explanation }: { star: Star; explanation?: Explanation }) {
  const { ink, accent, warm } = theme.value;
  const { bands } = view.value.spectra;
  const expected = explanation?.expected;
  const curves = useMemo(() => {
    const { flux, flux_error: error } = star;
    const own: Curve = {
      color: ink,
      values: flux,
      band: error && bands ? [shifted(flux, error, -1), shifted(flux, error, 1)] : undefined,
    };
    return [stackCurve(star.stack, accent, bands), ...(expected ? [{ color: warm, values: expected }] : []), own];
  }, [star, expected, bands, ink, accent, warm]);
  const residual = useMemo(() => [{ color: ink, values: star.residual }], [star, ink]);
  const spans = explanation?.stretches.map(({ low, high }): Range => [low, high]);
  const keys = [
    { name: star.flux_error && bands ? "Star ± 1σ" : "Star", color: ink },
    { name: `Median of ${star.stack.stars} neighbors`, color: accent },
    ...(expected ? [{ name: "Expected", color: warm }] : []),
  ];
  return (
    <div class="fill charts">
      <div class="keys">
        <Legend keys={keys} />
        <small>{bands && BAND_NOTE}</small>
      </div>
      <SpectrumChart curves={curves} title="Flux" place="upper" spans={spans} />
      <SpectrumChart curves={residual} title="Residual (σ)" place="lower" spans={spans} />
    </div>
  );
}

/** One star against its neighbors, and all that is known of it. */
export function StarView({ id }: { id: string }) {
  const answer = useAnswer("star", { source_id: id });
  const why = useAnswer("explanation", { source_id: id });
  const star = answer.value;
  const explanation = why.question?.source_id === star?.source_id ? why.value : undefined;
  return (
    <>
      <section class="pane grow" aria-label="Star">
        <header class="bar">
          <h2 class="clip id">{star?.source_id ?? id}</h2>
          {star?.links.map(({ title, url }) => (
            <a key={title} href={url} target="_blank" rel="noreferrer">
              {title} <ExternalLink />
            </a>
          ))}
          <span class="grow" />
          <ChartControls />
          <SaveFigure path="figures/star" question={{ source_id: id, range: view.value.spectra.range }} />
        </header>
        <MeasureWindow />
        <div class="stage">
          {star && <StarCharts star={star} explanation={detail.value === "why" ? explanation : undefined} />}
          <Status of={[answer]} />
        </div>
      </section>
      <aside class="pane details" aria-label="Star details">
        {star && <StarDetails star={star} why={{ ...why, value: explanation }} />}
      </aside>
    </>
  );
}
