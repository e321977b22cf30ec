/** How uPlot is to draw spectra. */
import { rgb } from "d3-color";
import type uPlot from "uplot";
import type { Description, Range } from "../server/api";
import type { Theme } from "../state/theme";
import type { Curve, Span } from "./curves";
import { fromNm, unitSymbol } from "./units";

export interface Drawing {
  curves: Curve[];
  title: string;
  /** The lower of two charts has the wavelength axis, and the upper has the names of lines. */
  place: "upper" | "lower" | "only";
  lines: Description["lines"];
  spans: Span[];
}

function translucent(color: string, opacity: number): string {
  return rgb(color).copy({ opacity }).formatRgb();
}

export function chartData(wavelength: number[], curves: Curve[]): uPlot.AlignedData {
  return [wavelength, ...curves.flatMap(({ values, band }) => [...(band ?? []), values])];
}

function seriesAndBands(curves: Curve[]): Pick<uPlot.Options, "series" | "bands"> {
  const series: uPlot.Series[] = [{}];
  const bands: uPlot.Band[] = [];
  const points = { show: false };
  for (const { color, band, clipped, symbol } of curves) {
    if (band) {
      bands.push({ series: [series.length + 1, series.length], fill: translucent(color, 0.17) });
      const edge = { stroke: "transparent", points, auto: !clipped };
      series.push({ ...edge }, { ...edge });
    }
    if (symbol === "bar")
      series.push({ stroke: color, width: 3, points: { show: true, size: 3, width: 0, fill: color } });
    else
      series.push({
        stroke: color,
        width: symbol === "broad" ? 2 : 1.2,
        dash: symbol === "dashes" ? [5, 3] : undefined,
        points,
      });
  }
  return { series, bands };
}

/** Lines come in order of importance, and one is left out if its name would touch another or be cut off. */
function drawMarkers(plot: uPlot, { lines, spans, place }: Drawing, theme: Theme): void {
  const { ctx, bbox } = plot;
  const at = (wavelength: number) => plot.valToPos(wavelength, "x", true);
  const inside = (x: number) => Math.min(Math.max(x, bbox.left), bbox.left + bbox.width);
  ctx.save();
  // One shape for each color, which overlaps do not darken.
  for (const color of new Set(spans.map((span) => span.color))) {
    ctx.beginPath();
    for (const { low, high } of spans.filter((span) => span.color === color)) {
      const more = Math.max(2 * devicePixelRatio - (at(high) - at(low)), 0) / 2; // Or a narrow one would vanish.
      const [left, right] = [inside(at(low) - more), inside(at(high) + more)];
      ctx.rect(left, bbox.top, right - left, bbox.height);
    }
    ctx.fillStyle = translucent(color, 0.16);
    ctx.fill();
  }
  ctx.font = `${10 * devicePixelRatio}px ${theme.font}`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  const taken: Range[] = [];
  const claim = (x: number, half: number) =>
    !taken.some(([from, to]) => x + half > from && x - half < to) && taken.push([x - half, x + half]);
  for (const { name, wavelength } of lines) {
    const [x, half] = [at(wavelength), ctx.measureText(name).width / 2 + 5 * devicePixelRatio];
    if (x !== inside(x) || x + half > ctx.canvas.width) continue;
    if (!claim(x, half)) continue;
    ctx.fillStyle = translucent(theme.muted, 0.28);
    ctx.fillRect(Math.floor(x), bbox.top, 1, bbox.height);
    ctx.fillStyle = theme.muted;
    if (place !== "lower") ctx.fillText(name, x, bbox.top - 2);
  }
  taken.length = 0;
  for (const { low, high, name, color } of place === "lower" ? [] : spans) {
    if (!name || at(high) < bbox.left || at(low) > bbox.left + bbox.width) continue;
    const half = ctx.measureText(name).width / 2 + 3 * devicePixelRatio;
    const x = inside(inside((inside(at(low)) + inside(at(high))) / 2 - half) + 2 * half) - half;
    const [left, foot, thick] = [inside(at(low)), bbox.top + bbox.height, 4 * devicePixelRatio];
    ctx.fillStyle = color;
    ctx.fillRect(left - thick / 2, foot - thick, inside(at(high)) - left + thick, thick);
    if (claim(x, half)) ctx.fillText(name, x, foot - thick);
  }
  ctx.restore();
}

export function chartOptions(drawing: Drawing, theme: Theme): Omit<uPlot.Options, "width" | "height"> {
  const { place, title, curves } = drawing;
  const axis: uPlot.Axis = {
    stroke: theme.muted,
    font: `11px ${theme.font}`,
    labelFont: `500 11px ${theme.font}`,
    ticks: { show: false },
    grid: { stroke: theme.grid, width: 1 },
    values: (_, ticks) => ticks.map((tick) => String(Number(tick.toPrecision(10)))),
    gap: 6,
  };
  const wavelengthAxis = {
    label: `Vacuum wavelength (${unitSymbol()})`,
    values: (_: uPlot, ticks: number[]) => ticks.map((tick) => String(fromNm(tick))),
    labelSize: 18,
    size: 20,
    space: 70,
    grid: { show: false },
  };
  return {
    ...seriesAndBands(curves),
    legend: { show: false },
    padding: [place === "lower" ? 4 : 15, 14, place === "upper" ? 4 : 0, 0],
    scales: { x: { time: false } },
    axes: [
      { ...axis, ...wavelengthAxis, show: place !== "upper" },
      { ...axis, label: title, labelSize: 20, size: 42, space: place === "lower" ? 15 : 24 },
    ],
    cursor: {
      y: false,
      points: { show: false },
      drag: { x: true, y: false, setScale: false, dist: 8 },
      bind: { dblclick: () => null },
    },
    hooks: { drawAxes: [(plot) => drawMarkers(plot, drawing, theme)] },
  };
}
