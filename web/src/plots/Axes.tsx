import { axisBottom, axisLeft } from "d3-axis";
import { type ScaleContinuousNumeric, scaleLinear, scaleLog } from "d3-scale";
import { select } from "d3-selection";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Size } from "../controls/useSize";
import type { Range } from "../server/api";
import { ticksOf } from "./ticks";

export const MARGIN = { left: 56, right: 18, top: 6, bottom: 38 };

export type Scale = ScaleContinuousNumeric<number, number>;

export function innerSize({ width, height }: Size): Size {
  return {
    width: Math.max(width - MARGIN.left - MARGIN.right, 0),
    height: Math.max(height - MARGIN.top - MARGIN.bottom, 0),
  };
}

export function makeScale(log: boolean, values: Range, pixels: Range): Scale {
  return (log ? scaleLog() : scaleLinear()).domain(values).range(pixels);
}

interface Props extends Size {
  x: Scale;
  y: Scale;
  xTitle: string;
  yTitle: string;
}

/** The frame, grid, ticks and titles around a plot of the given inner size. */
export function Axes({ x, y, xTitle, yTitle, width, height }: Props) {
  const bottom = useRef<SVGGElement>(null);
  const left = useRef<SVGGElement>(null);
  useLayoutEffect(() => {
    const draw = (group: SVGGElement | null, make: typeof axisLeft, scale: Scale, ticks: number, across: number) => {
      const { values, text } = ticksOf(scale.domain(), "base" in scale, ticks);
      const axis = make<number>(scale).tickValues(values).tickFormat(text);
      if (group) select(group).call(axis.offset(0).tickSize(-across).tickPadding(6));
    };
    draw(bottom.current, axisBottom, x, Math.max(width / 80, 3), height);
    draw(left.current, axisLeft, y, Math.max(height / 50, 4), width);
  });
  return (
    <svg class="axes" role="img" aria-label={`${yTitle} against ${xTitle}`}>
      <g transform={`translate(${MARGIN.left} ${MARGIN.top})`}>
        <g ref={bottom} class="x" transform={`translate(0 ${height})`} />
        <g ref={left} class="y" />
        <rect class="frame" width={width} height={height} />
        <text class="title" x={width / 2} y={height + 32}>
          {xTitle}
        </text>
        <text class="title" transform={`translate(${16 - MARGIN.left} ${height / 2}) rotate(-90)`}>
          {yTitle}
        </text>
      </g>
    </svg>
  );
}
