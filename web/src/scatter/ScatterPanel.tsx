import { Scan } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { Status } from "../controls/Messages";
import { stars } from "../controls/numbers";
import { useSize } from "../controls/useSize";
import { Axes, innerSize, makeScale } from "../plots/Axes";
import { onPaper, SaveFigure } from "../plots/SaveFigure";
import type { Axis, Range } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { columnTitle } from "../state/atlas";
import { shownSeries } from "../state/groups";
import { adjust, changePanel, view, where } from "../state/store";
import { theme } from "../state/theme";
import type { Panel, Region } from "../state/view";
import { AxisControls } from "./AxisControls";
import { ColorControls } from "./ColorControls";
import { frameOf, planeOf, sameAxis } from "./geometry";
import { markedIn, outlinesIn } from "./Marks";
import { PictureCanvas, pictureFrame } from "./PictureCanvas";
import { PlotArea } from "./PlotArea";
import { ramp, shadeTable } from "./shades";

function axisScale({ log = false }: Axis, range: Range, pixels: Range) {
  const power = (value: number) => 10 ** Math.min(Math.max(value, -300), 300);
  return makeScale(log, log ? [power(range[0]), power(range[1])] : range, pixels);
}

export function ScatterPanel({ index }: { index: number }) {
  const panel = view.value.panels[index];
  const { x, y } = planeOf(panel);
  const update = (part: Partial<Panel>) => changePanel(index, part);
  const move = (region: Region | null) => changePanel(index, { region }, `move ${index}`);
  const reveal = (region: Region) => adjust({ panels: view.value.panels.with(index, { ...panel, region }) });
  const onTheseAxes = (asked?: { x: Axis; y: Axis }) => asked && sameAxis(asked.x, x) && sameAxis(asked.y, y);

  const [stage, outer] = useSize();
  const size = innerSize(outer);
  const extent = useAnswer("extent", { x, y });
  const frame =
    extent.value && onTheseAxes(extent.question) && size.width && size.height
      ? frameOf(panel, extent.value, size)
      : null;
  const { map, ...color } = panel.color;
  const question = frame && {
    x,
    y,
    ...pictureFrame(frame),
    // Limits left from a column have no bearing on the other kinds.
    color: color.kind === "column" ? color : { ...color, log: false, limits: null },
    where: where.value,
    series: color.kind === "groups" ? shownSeries.value : [],
  };
  const picture = useAnswer("picture", question);
  const drawn =
    picture.value && picture.question && onTheseAxes(picture.question)
      ? { ...picture.question, ...picture.value }
      : null;

  const byGroups = drawn?.color.kind === "groups";
  const colors = drawn?.categories?.map((category) => category.color) ?? ramp(map, theme.value.dark);
  const table = useMemo(
    () => shadeTable(colors, theme.value, byGroups ? 0.45 : 0.1),
    [colors.join(), theme.value, byGroups],
  );
  const figure = question && {
    ...question,
    series: onPaper(question.series, theme.value.ink),
    map,
    sun: panel.sun,
    marked: markedIn(panel),
    outlines: outlinesIn(panel),
  };

  return (
    <section class="card pane scatter" aria-label={index ? "Right panel" : "Left panel"}>
      <header class="bar">
        <AxisControls panel={panel} update={update} />
        <small class="grow clip end">{drawn && `${stars(drawn.in_view)} in view`}</small>
        <IconButton icon={Scan} title="Reset zoom" disabled={!panel.region} onClick={() => update({ region: null })} />
        <SaveFigure path="figures/scatter" question={figure} />
      </header>
      <div ref={stage} class="stage">
        {frame && (
          <>
            <Axes
              {...size}
              x={axisScale(x, frame.x, [0, size.width])}
              y={axisScale(y, frame.y, [size.height, 0])}
              xTitle={columnTitle(x.column)}
              yTitle={columnTitle(y.column)}
            />
            <PlotArea panel={panel} frame={frame} onMove={move} onLost={reveal}>
              {drawn && picture.value && (
                <PictureCanvas frame={frame} picture={picture.value} drawn={drawn.frame} table={table} />
              )}
            </PlotArea>
          </>
        )}
        <Status of={[extent, picture]} />
      </div>
      <ColorControls
        coloring={panel.color}
        drawn={drawn}
        colors={colors}
        onChange={(part) => update({ color: { ...panel.color, ...part } })}
      />
    </section>
  );
}
