import { SlidersHorizontal } from "lucide-preact";
import { Check, columnOptions, Select } from "../controls/Fields";
import { LimitFields } from "../controls/LimitFields";
import { Status } from "../controls/Messages";
import { count } from "../controls/numbers";
import { Popover } from "../controls/Popover";
import { useAnswer } from "../server/useAnswer";
import { allStars, shownSeries } from "../state/groups";
import { changeIn, view } from "../state/store";
import { theme } from "../state/theme";
import { CategoryBars, NumberBars } from "./Bars";
import { Legend } from "./Legend";
import { onPaper, SaveFigure } from "./SaveFigure";

export function HistogramPanel() {
  const { column, log, logCounts, limits } = view.value.histogram;
  const series = [allStars.value, ...shownSeries.value];
  const answer = useAnswer("histogram", { column, log, limits, series });
  const { value, question } = answer;
  const bars = value && question && { ...question, histograms: value, logCounts };
  const edges = value?.[0].edges ?? [0, 1];
  const leftOut = value?.[0].left_out;
  return (
    <section class="pane histogram" aria-label="Histogram">
      <header class="bar">
        <Select
          label="Histogram column"
          value={column}
          options={columnOptions()}
          onChange={(next) => changeIn("histogram", { column: next, log: false, limits: null })}
        />
        <Legend keys={[allStars.value]} />
        <small class="grow clip end" title="Stars whose value is missing, or lies outside this axis">
          {leftOut ? `${count(leftOut)} not shown` : ""}
        </small>
        <Popover title="Histogram options" icon={SlidersHorizontal}>
          {() => (
            <>
              <Check checked={logCounts} onChange={(on) => changeIn("histogram", { logCounts: on })}>
                Log counts
              </Check>
              <Check checked={log} onChange={(on) => changeIn("histogram", { log: on, limits: null })}>
                Log axis
              </Check>
              <LimitFields
                log={log}
                limits={limits ?? [edges[0], edges[edges.length - 1]]}
                onChange={(next) => changeIn("histogram", { limits: next })}
              />
            </>
          )}
        </Popover>
        <SaveFigure
          path="figures/histogram"
          question={{ column, log, limits, log_counts: logCounts, series: onPaper(series, theme.value.ink) }}
        />
      </header>
      <div class="stage">
        {bars && (value[0].edges ? <NumberBars {...bars} /> : <CategoryBars {...bars} />)}
        <Status of={[answer]} />
      </div>
    </section>
  );
}
