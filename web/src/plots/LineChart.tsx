import { useSize } from "../controls/useSize";
import type { Range, Values } from "../server/api";
import { Axes, innerSize, MARGIN, makeScale } from "./Axes";

interface Props {
  x: Values;
  y: Values;
  xTitle: string;
  yTitle: string;
  logX?: boolean;
  /** Values of x to draw a line at. */
  marks?: number[];
  /** The value of x past which the plot is shaded. */
  shadedFrom?: number;
}

function extent(values: number[]): Range {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return low < high ? [low, high] : [1, 2];
}

/** One curve, which fills its stage. */
export function LineChart({ x, y, xTitle, yTitle, logX = false, marks = [], shadedFrom }: Props) {
  const [ref, outer] = useSize();
  const size = innerSize(outer);
  const points = x.flatMap((at, index) => (at === null || y[index] === null ? [] : [[at, y[index]]]));
  const [low, high] = extent([0, ...points.map(([, value]) => value)]);
  const across = makeScale(logX, extent(points.map(([at]) => at)), [0, size.width]).clamp(true);
  const up = makeScale(false, [low, high + (high - low) / 12], [size.height, 0]);
  return (
    <div ref={ref} class="fill">
      <Axes {...size} x={across} y={up} xTitle={xTitle} yTitle={yTitle} />
      <svg class="line-chart" style={{ left: `${MARGIN.left}px`, top: `${MARGIN.top}px` }} {...size} aria-hidden="true">
        {shadedFrom !== undefined && <rect x={across(shadedFrom)} width={size.width} height={size.height} />}
        {marks.map((at) => (
          <line key={at} x1={across(at)} x2={across(at)} y2={size.height} />
        ))}
        <polyline points={points.map(([at, value]) => `${across(at)},${up(value)}`).join(" ")} />
      </svg>
    </div>
  );
}
