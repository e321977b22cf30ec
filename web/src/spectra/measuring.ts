/** The window whose equivalent width is about to be measured, and its continuum. Wavelengths are in nm. */
import { signal } from "@preact/signals";
import type { Range, Values, Window } from "../server/api";

export interface Measuring {
  window: Range | null;
  /** On either side of the window. One that is null touches the window and is half as wide. */
  bands: [Range | null, Range | null];
  /** A fixed continuum, in place of the bands. */
  level: number | null;
  /** What a drag on a spectrum marks. */
  marking: "window" | "continuum";
  /** The saved measurement that this one is to replace. */
  redone?: string;
}

/** While it is not null, a drag on a spectrum does not zoom. */
export const measuring = signal<Measuring | null>(null);

export function setMeasuring(on: boolean): void {
  measuring.value = on ? { window: null, bands: [null, null], level: null, marking: "window" } : null;
}

export function redoMeasuring(name: string, { low, high, continuum }: Window): void {
  const fixed = typeof continuum === "number";
  const bands = fixed || !continuum ? ([null, null] satisfies Measuring["bands"]) : continuum;
  measuring.value = { window: [low, high], bands, level: fixed ? continuum : null, marking: "window", redone: name };
}

export function changeMeasuring(part: Partial<Measuring>): void {
  if (measuring.value) measuring.value = { ...measuring.value, ...part };
}

export function bandsOf([low, high]: Range, [blue, red]: Measuring["bands"]): [Range, Range] {
  const beyond = (edge: number, side: number) => Number((edge + (side * (high - low)) / 2).toPrecision(12));
  return [blue ?? [beyond(low, -1), low], red ?? [high, beyond(high, 1)]];
}

/** A band that the new window would overlap goes back to touching it. */
export function markWindow([low, high]: Range): void {
  const [blue, red] = (measuring.value as Measuring).bands;
  changeMeasuring({
    window: [low, high],
    bands: [blue && blue[1] <= low ? blue : null, red && red[0] >= high ? red : null],
  });
}

/** Take a drag as the window, or as the band on its side of the window. */
export function markRange([low, high]: Range): void {
  const { window, bands, marking } = measuring.value as Measuring;
  if (marking === "window" || !window) {
    markWindow([low, high]);
  } else if (low + high < window[0] + window[1]) {
    if (low < window[0]) changeMeasuring({ bands: [[low, Math.min(high, window[0])], bands[1]] });
  } else if (high > window[1]) changeMeasuring({ bands: [bands[0], [Math.max(low, window[1]), high]] });
}

function meanOf([low, high]: Range, wavelength: number[], flux: Values): [number, number] {
  const bins = wavelength.flatMap((at, bin) => (at >= low && at < high && flux[bin] !== null ? [bin] : []));
  const mean = (values: Values) => bins.reduce((sum, bin) => sum + (values[bin] as number), 0) / bins.length;
  return [mean(wavelength), mean(flux)];
}

/** The continuum that a spectrum would be measured against: the level, or the line through its bands' means. */
export function continuumOf({ window, bands, level }: Measuring, wavelength: number[], flux: Values): Values {
  if (!window) return [];
  const [blue, red] = bandsOf(window, bands);
  const [[x0, y0], [x1, y1]] = [meanOf(blue, wavelength, flux), meanOf(red, wavelength, flux)];
  return wavelength.map((at) => {
    const value = level ?? y0 + ((y1 - y0) * (at - x0)) / (x1 - x0);
    return at >= blue[0] && at <= red[1] && Number.isFinite(value) ? value : null;
  });
}
