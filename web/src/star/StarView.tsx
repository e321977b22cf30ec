import { ExternalLink } from "lucide-preact";
import { Status } from "../controls/Messages";
import { SaveFigure } from "../plots/SaveFigure";
import { useOnScreen } from "../review/labels";
import { useAnswer } from "../server/useAnswer";
import { ChartControls, chartChoices } from "../spectra/ChartControls";
import { MeasureWindow } from "../spectra/MeasureWindow";
import { StarCharts } from "../spectra/StarCharts";
import { StarDetails } from "./StarDetails";

/** One star against its neighbors, and all that is known of it. */
export function StarView({ id }: { id: string }) {
  const answer = useAnswer("star", { source_id: id });
  const why = useAnswer("explanation", { source_id: id });
  const star = answer.value;
  useOnScreen(id, answer.question?.source_id === id, Boolean(answer.error));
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
          <SaveFigure path="figures/star" question={{ ...chartChoices(), source_id: id }} />
        </header>
        <MeasureWindow />
        <div class="stage">
          {star && <StarCharts star={star} explanation={explanation} />}
          <Status of={[answer]} />
        </div>
      </section>
      <aside class="pane details" aria-label="Star details">
        {star && <StarDetails star={star} why={{ ...why, value: explanation }} />}
      </aside>
    </>
  );
}
