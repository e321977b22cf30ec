/** The colors of a picture's shades: 0 is a missing value, 1 to 127 the color bar, and 128 more is faded. */
import { rgb } from "d3-color";
import { interpolateCividis, interpolatePlasma, interpolateRdBu, interpolateViridis } from "d3-scale-chromatic";
import type { Picture } from "../server/api";
import type { Theme } from "../state/theme";
import type { ColorMap } from "../state/view";

const SHADES = 127;
const FADED = 128;

export const COLOR_MAPS: Record<ColorMap, (place: number) => string> = {
  viridis: interpolateViridis,
  plasma: interpolatePlasma,
  cividis: interpolateCividis,
  RdBu: interpolateRdBu,
};

/** A color map without the end that would vanish into the background. */
export function ramp(map: ColorMap, dark: boolean): string[] {
  const [from, to] = map === "RdBu" ? [0.05, 0.95] : dark ? [0.2, 1] : [0, 0.92];
  return Array.from({ length: SHADES }, (_, shade) => COLOR_MAPS[map](from + ((to - from) * shade) / (SHADES - 1)));
}

/** Red, green and blue of each shade, packed as a canvas has them. Faded shades keep `tint` of their color. */
export function shadeTable(colors: string[], theme: Theme, tint: number): Uint32Array {
  const table = new Uint32Array(2 * FADED);
  const [paper, gray] = [rgb(theme.surface), rgb(theme.gray)];
  const pack = (channel: (name: "r" | "g" | "b") => number) =>
    channel("r") | (channel("g") << 8) | (channel("b") << 16);
  [theme.gray, ...colors].forEach((text, shade) => {
    const color = rgb(text);
    table[shade] = pack((c) => color[c]);
    table[shade + FADED] = pack((c) => tint * color[c] + (1 - tint) * (0.3 * gray[c] + 0.7 * paper[c]));
  });
  return table;
}

export function colored({ pixels }: Picture, width: number, table: Uint32Array): OffscreenCanvas {
  const image = new ImageData(width, pixels.length / width);
  const packed = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) packed[i] = table[pixels[i] & 0xff] | ((pixels[i] & 0xff00) << 16);
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
