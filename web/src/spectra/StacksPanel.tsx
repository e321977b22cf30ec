import { Download } from "lucide-preact";
import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { Downloads } from "../controls/Downloads";
import { Status } from "../controls/Messages";
import { Popover } from "../controls/Popover";
import { onPaper, SaveFigure } from "../plots/SaveFigure";
import { useAnswer } from "../server/useAnswer";
import { allStars, shownGroups, shownSeries } from "../state/groups";
import { theme } from "../state/theme";
import { ChartControls, chartChoices } from "./ChartControls";
import { MeasureWindow } from "./MeasureWindow";
import { ModelUpload, model } from "./ModelUpload";
import { StackCharts } from "./StackCharts";

export function StacksPanel() {
  const shown = shownSeries.value;
  // All stars are the reference until there are two sets to hold against each other.
  const reference = { ...allStars.value, color: shownGroups.value.length ? theme.value.gray : theme.value.accent };
  const series = shown.length > 1 ? shown : [reference, ...shown];
  const answer = useAnswer("stacks", { series });
  const { value, question } = answer;
  const drawn = useMemo(
    () => question?.series.flatMap((one, index) => (value?.[index] ? [{ ...one, stack: value[index] }] : [])),
    [value, question],
  );
  const uploaded = model.value;
  const last = drawn?.at(-1);
  const scaling = useAnswer("scaled-model", uploaded && last ? { flux: uploaded.flux, where: last.cut } : null);
  // Until it is scaled to the stack on screen, it would have the slope of another.
  const flux = scaling.busy ? undefined : scaling.value;
  const name = uploaded?.file.name;
  const scaled = useMemo(() => (name && flux ? { name, flux } : null), [name, flux]);
  const assumed = uploaded?.assumptions.join(" ");
  const figure = {
    ...chartChoices(),
    series: onPaper(series, theme.value.ink),
    model: uploaded && { name: uploaded.file.name, flux: uploaded.flux },
  };
  return (
    <section class="pane grow" aria-label="Stacked spectra">
      <header class="bar">
        <h2>Stacked spectra</h2>
        <small class="grow clip assumed" role="status" title={assumed}>
          {assumed}
        </small>
        <ModelUpload />
        <ChartControls />
        <Popover title="Download stacks" icon={Download}>
          {(close) =>
            series.map(({ name, cut }) => (
              <Fragment key={cut}>
                <h4 class="clip">{name}</h4>
                <Downloads path="exports/stack" question={{ where: cut }} name={`stack of ${name}`} onDone={close} />
              </Fragment>
            ))
          }
        </Popover>
        <SaveFigure path="figures/stacks" question={figure} />
      </header>
      <MeasureWindow />
      <div class="stage">
        {!!drawn?.length && <StackCharts series={drawn} model={scaled} />}
        <Status of={[answer, scaling]} />
      </div>
    </section>
  );
}
