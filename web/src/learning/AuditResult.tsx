import { FileText } from "lucide-preact";
import { ActionButton } from "../controls/Buttons";
import { cellText, count, percent, stars } from "../controls/numbers";
import type { Audit, Recovery } from "../server/api";
import { saveReport } from "../sidebar/ExportMenu";
import { reworded } from "../spectra/units";
import { atlas } from "../state/atlas";
import { startErrand } from "../state/store";
import { Figure, interval, ShareFigure } from "./ToolPane";

const snrOf = ({ snr_low: low, snr_high: high }: Recovery) =>
  low === null ? "All S/N" : `S/N ${cellText(low, 3)} to ${cellText(high, 3)}`;

function Completeness({ completeness }: Audit) {
  const strengths = [...new Set(completeness.map(({ strength }) => strength))];
  return (
    <table class="recovery" aria-label="Completeness">
      <thead>
        <tr>
          <th>Strength</th>
          {strengths.map((strength) => (
            <th key={strength} class="end">
              {strength}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {[...new Set(completeness.map(snrOf))].map((snr) => (
          <tr key={snr}>
            <td>{snr}</td>
            {completeness
              .filter((one) => snrOf(one) === snr)
              .map((one) => (
                <td
                  key={one.strength}
                  class="end"
                  style={{ "--share": one.share }}
                  title={`${one.recovered} of ${one.trials}; 95% interval ${interval(one)}`}
                >
                  {percent(one.share)}
                </td>
              ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function AuditResult({ audit }: { audit: Audit }) {
  const { purity, recall, unreviewed, drawn_cut: cut, star_class: starClass } = audit;
  const drawn = unreviewed + (purity?.total ?? 0);
  const { owner } = atlas.value;
  return (
    <div class="fill list audit">
      <div class="grow">
        <h4>Completeness: the share of injected stars that the cut recovers</h4>
        <div class="scroll">
          <Completeness {...audit} />
        </div>
        <p class="muted">
          Injected: {reworded(audit.feature)}. Strength: {audit.strength_unit}. Hover for a 95% interval.
        </p>
      </div>
      <div class="fields">
        <dl class="figures">
          {purity && unreviewed ? (
            // The oddest are reviewed first, so the share so far is no fair estimate.
            <Figure name="Purity" value={interval(purity)}>
              {count(purity.count)} of {count(purity.total)} belong so far, with {count(unreviewed)} to review.
            </Figure>
          ) : (
            <ShareFigure
              name="Purity"
              share={purity}
              of="drawn"
              caveat="Earlier labels count too."
              unknown={`Review the ${stars(drawn)} drawn at random from the ${count(audit.stars)}.`}
            />
          )}
          {recall && <ShareFigure name="Recall" share={recall} of="known stars" />}
        </dl>
        <button
          type="button"
          class="button"
          disabled={!owner}
          onClick={() => startErrand({ title: "Drawn", cut, from: "audit", starClass })}
        >
          Review the {count(drawn)} drawn
        </button>
        <ActionButton action={saveReport} disabled={!owner}>
          <FileText /> Report for co-authors
        </ActionButton>
      </div>
    </div>
  );
}
