/** Between a panel's pixels and its data. On a log axis, "data" is log10 of the column. */
import type { Size } from "../controls/useSize";
import type { Axis, PanelAxis, Plane, Range } from "../server/api";
import { between, type Point, polygon, rounded } from "../state/steps";
import type { Panel, Region } from "../state/view";

const MOST_VERTICES = 400;
const THINNEST = 1.5;

export interface Frame extends Region, Size {}

const span = ([from, to]: Range) => to - from;

function stretched([from, to]: Range, factor: number): Range {
  const [middle, half] = [(from + to) / 2, ((to - from) / 2) * factor];
  return [middle - half, middle + half];
}

/** What a panel shows at a size: its region or else the whole `extent`, widened if the axes are to be equal. */
export function frameOf(panel: Panel, extent: Region, size: Size): Frame {
  const whole = (range: Range, { flip }: PanelAxis) => stretched(range, flip ? -1.08 : 1.08);
  const { x, y } = panel.region ?? { x: whole(extent.x, panel.x), y: whole(extent.y, panel.y) };
  const excess = panel.equal ? Math.abs(span(x) / size.width / (span(y) / size.height)) : 1;
  return { x: excess < 1 ? stretched(x, 1 / excess) : x, y: excess > 1 ? stretched(y, excess) : y, ...size };
}

export function toData({ x, y, width, height }: Frame, [left, top]: Point): Point {
  return [x[0] + (span(x) * left) / width, y[1] - (span(y) * top) / height];
}

export function toPixel({ x, y, width, height }: Frame, point: Point): Point {
  return [((point[0] - x[0]) / span(x)) * width, ((y[1] - point[1]) / span(y)) * height];
}

/** The region between two opposite corners in pixels, or null if numbers cannot tell its sides apart. */
export function regionBetween(frame: Frame, a: Point, b: Point): Region | null {
  const [left, top] = toData(frame, [Math.min(a[0], b[0]), Math.min(a[1], b[1])]);
  const [right, bottom] = toData(frame, [Math.max(a[0], b[0]), Math.max(a[1], b[1])]);
  const usable = (range: Range) => Math.abs(span(range)) > 1e-9 * Math.abs(range[0]) && Math.abs(span(range)) < 1e30;
  return usable([left, right]) && usable([bottom, top]) ? { x: [left, right], y: [bottom, top] } : null;
}

export function boxCorners(path: Point[]): Point[] {
  const [a, b] = [path[0], path[path.length - 1]];
  return [a, [b[0], a[1]], b, [a[0], b[1]]];
}

/** Whether a path encloses anything. A stroke out and back does not, and would only empty the selection. */
export function encloses(path: Point[]): boolean {
  const [[x, y], ...rest] = path;
  const reach = Math.max(...rest.map(([a, b]) => Math.hypot(a - x, b - y)));
  const fan = rest.slice(1).map(([a, b], i) => Math.abs((rest[i][0] - x) * (b - y) - (rest[i][1] - y) * (a - x)) / 2);
  return fan.reduce((sum, area) => sum + area, 0) > THINNEST * reach;
}

/** A path in pixels as few enough points in data, with no more digits than the mouse can give. */
export function dataPath(frame: Frame, path: Point[]): Point[] {
  const every = Math.ceil(path.length / MOST_VERTICES);
  return path
    .filter((_, index) => index % every === 0)
    .map((pixel) => toData(frame, pixel))
    .map(([x, y]) => [rounded(x, span(frame.x) / frame.width), rounded(y, span(frame.y) / frame.height)]);
}

export function shapeCut(shape: "lasso" | "box", terms: [string, string], points: Point[]): string {
  if (shape === "lasso") return polygon(...terms, points);
  return terms.map((term, axis) => between(term, points[0][axis], points[2][axis])).join(" AND ");
}

export const sameAxis = (a: Axis, b: Axis) => a.column === b.column && a.log === b.log;

/** A panel's axes as the server is asked about them. */
export const planeOf = ({ x, y }: Panel): Plane => ({
  x: { column: x.column, log: x.log },
  y: { column: y.column, log: y.log },
});
