import type { Stack, Values } from "../server/api";

export interface Curve {
  color: string;
  values: Values;
  band?: [low: Values, high: Values];
  /** Whether the band may run off the chart, so that the errors of a noisy end do not flatten a star. */
  clipped?: boolean;
  /** Other than a solid line. */
  symbol?: "dashes" | "broad" | "bar";
  /** Whether the continuum of a measurement is drawn for it. */
  measured?: boolean;
}

/** Wavelengths to shade, in nm. */
export interface Span {
  low: number;
  high: number;
  color: string;
  /** Written over a bar at its foot, where there is room. */
  name?: string;
}

export const BAND_NOTE = "band: 2.5th to 97.5th percentile of the stars";

export function stackCurve(stack: Stack, color: string, banded = true): Curve {
  return { color, values: stack.median, band: banded ? [stack.low, stack.high] : undefined };
}

/** `a + factor * b`, missing wherever either is. */
export function shifted(a: Values, b: Values, factor: number): Values {
  return a.map((value, bin) => (value === null || b[bin] === null ? null : value + factor * b[bin]));
}

/** An SVG path in a box of 100 by 100, broken at gaps. */
export function sketchPath(values: Values, wavelength: number[], [low, high]: [number, number]): string {
  const [first, last] = [wavelength[0], wavelength[wavelength.length - 1]];
  const moves = values.map((value, bin) => {
    if (value === null) return "";
    const x = (100 * (wavelength[bin] - first)) / (last - first);
    const y = 96 - (92 * (value - low)) / (high - low || 1);
    return `${typeof values[bin - 1] === "number" ? "L" : "M"}${x.toFixed(2)} ${y.toFixed(1)}`;
  });
  return moves.join("");
}
