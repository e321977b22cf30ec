import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useSize } from "../controls/useSize";
import { useEscape } from "../plots/useDrag";
import type { Range } from "../server/api";
import { atlas } from "../state/atlas";
import { changeIn, view } from "../state/store";
import { theme } from "../state/theme";
import { chartData, chartOptions, type Drawing } from "./chartOptions";
import type { Curve, Span } from "./curves";
import { bandsOf, continuumOf, type Measuring, markRange, measuring } from "./measuring";
import { reworded } from "./units";

function wholeRange(): Range {
  const { wavelength } = atlas.value;
  return [wavelength[0], wavelength[wavelength.length - 1]];
}

export function zoomSpectra([low, high]: Range, gesture = ""): void {
  const [first, last] = wholeRange();
  if (high - low < (last - first) / 2000) return;
  changeIn(
    "spectra",
    { range: low <= first && high >= last ? null : [Math.max(low, first), Math.min(high, last)] },
    gesture,
  );
}

function finishDrag(plot: uPlot, canceled: boolean): void {
  const { left, width } = plot.select;
  if (!width) return;
  const at = (pixel: number) => plot.posToVal(pixel, "x");
  const decimals = Math.max(-Math.floor(Math.log10(at(1) - at(0))), 0); // As many as a pixel gives.
  const range = [left, left + width].map((pixel) => Number(at(pixel).toFixed(decimals))) as Range;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (canceled) return;
  if (measuring.value) markRange(range);
  else zoomSpectra(range);
}

function spansOf({ window, bands, level }: Measuring): Span[] {
  if (!window) return [];
  const { warm, accent } = theme.value;
  const sides = level === null ? bandsOf(window, bands) : [];
  return [window, ...sides].map(([low, high], index) => ({ low, high, color: index ? accent : warm }));
}

function withContinua(curves: Curve[], marked: Measuring | null): Curve[] {
  const continua = curves.flatMap(({ color, values, measured }): Curve[] =>
    marked?.window && measured
      ? [{ color, values: continuumOf(marked, atlas.value.wavelength, values), symbol: "dashes" }]
      : [],
  );
  return [...curves, ...continua];
}

function listen(plot: uPlot): void {
  plot.over.addEventListener("dblclick", () => changeIn("spectra", { range: null }));
  plot.over.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [low, high] = view.value.spectra.range ?? wholeRange();
    const [center, factor] = [plot.posToVal(event.offsetX, "x"), 2 ** (event.deltaY / 400)];
    zoomSpectra([center + (low - center) * factor, center + (high - center) * factor], "spectra");
  });
}

type Props = Pick<Drawing, "curves" | "title" | "place"> & { spans?: Span[] };

/** Spectra on the atlas's wavelengths. All charts share one zoom. `curves` should keep its identity between renders. */
export function SpectrumChart({ curves: given, title, place, spans = [] }: Props) {
  const [ref, size] = useSize();
  const plot = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState<number | null>(null);
  const { range, lines } = view.value.spectra;
  const [min, max] = range ?? wholeRange();
  const marked = measuring.value;
  const shaded = marked?.window ? spansOf(marked) : spans;
  const curves = useMemo(() => withContinua(given, marked), [given, marked]);
  const [canceled, setCanceled] = useState(false);
  const finish = useRef<(plot: uPlot) => void>(() => {});
  finish.current = (made) => finishDrag(made, canceled);
  useEscape(
    () => Boolean(plot.current?.select.width),
    () => setCanceled(true),
  );

  useLayoutEffect(() => {
    if (!size.width || !ref.current) return;
    const options = chartOptions(
      { curves, title, place, spans: shaded, lines: lines ? atlas.value.lines : [] },
      theme.value,
    );
    const hooks: uPlot.Hooks.Arrays = {
      ...options.hooks,
      setSelect: [(made) => finish.current(made)],
      setCursor: [({ cursor: { left = -1 }, posToVal }) => setCursor(left < 0 ? null : posToVal(left, "x"))],
    };
    const made = new uPlot({ ...options, ...size, hooks }, chartData(atlas.value.wavelength, curves), ref.current);
    listen(made);
    plot.current = made;
    return () => made.destroy();
  }, [curves, title, place, size, lines, JSON.stringify(shaded), view.value.unit, theme.value, wholeRange().join()]);

  useLayoutEffect(() => {
    const scale = plot.current?.scales.x;
    if (scale?.min !== min || scale?.max !== max) plot.current?.setScale("x", { min, max });
  });

  return (
    <figure
      class={`chart ${place} ${canceled ? "canceled" : ""}`}
      aria-label={title}
      onPointerDown={() => setCanceled(false)}
    >
      <div ref={ref} class="fill" />
      {cursor !== null && <output class="readout">{reworded(`${cursor.toFixed(3)} nm`)}</output>}
    </figure>
  );
}
