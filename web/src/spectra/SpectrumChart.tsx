import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { useSize } from "../controls/useSize";
import type { Range } from "../server/api";
import { atlas } from "../state/atlas";
import { changeIn, view } from "../state/store";
import { theme } from "../state/theme";
import { chartData, chartOptions, type Drawing } from "./chartOptions";
import { draggedWindow, measuring } from "./MeasureWindow";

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

function finishDrag(plot: uPlot): void {
  const { left, width } = plot.select;
  if (!width) return;
  const range: Range = [plot.posToVal(left, "x"), plot.posToVal(left + width, "x")];
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (measuring.value) draggedWindow.value = range;
  else zoomSpectra(range);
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

type Props = Pick<Drawing, "curves" | "title" | "place"> & { spans?: Range[] };

/** Spectra on the atlas's wavelengths. All charts share one zoom. `curves` should keep its identity between renders. */
export function SpectrumChart({ curves, title, place, spans = [] }: Props) {
  const [ref, size] = useSize();
  const plot = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState<number | null>(null);
  const { range, lines } = view.value.spectra;
  const [min, max] = range ?? wholeRange();
  const shaded = draggedWindow.value ? [draggedWindow.value] : spans;

  useLayoutEffect(() => {
    if (!size.width || !ref.current) return;
    const options = chartOptions(
      { curves, title, place, spans: shaded, lines: lines ? atlas.value.lines : [] },
      theme.value,
    );
    const hooks: uPlot.Hooks.Arrays = {
      ...options.hooks,
      setSelect: [finishDrag],
      setCursor: [({ cursor: { left = -1 }, posToVal }) => setCursor(left < 0 ? null : posToVal(left, "x"))],
    };
    const made = new uPlot({ ...options, ...size, hooks }, chartData(atlas.value.wavelength, curves), ref.current);
    listen(made);
    plot.current = made;
    return () => made.destroy();
  }, [curves, title, place, size, lines, shaded.join(), theme.value, wholeRange().join()]);

  useLayoutEffect(() => {
    const scale = plot.current?.scales.x;
    if (scale?.min !== min || scale?.max !== max) plot.current?.setScale("x", { min, max });
  });

  return (
    <figure class={`chart ${place}`} aria-label={title}>
      <div ref={ref} class="fill" />
      {cursor !== null && <output class="readout">{cursor.toFixed(3)} nm</output>}
    </figure>
  );
}
