import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { cellText } from "../controls/numbers";
import { MARGIN } from "../plots/Axes";
import { pointOf, useDrag } from "../plots/useDrag";
import { ask } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { atlas, termsOf } from "../state/atlas";
import { attempt } from "../state/notices";
import type { Point } from "../state/steps";
import { select, showStar, view, where } from "../state/store";
import type { Panel, Region } from "../state/view";
import { boxCorners, dataPath, encloses, type Frame, planeOf, regionBetween, shapeCut, toPixel } from "./geometry";
import { Marks, markedIn } from "./Marks";
import { useZoom } from "./useZoom";

function selectShape(shape: "lasso" | "box", panel: Panel, frame: Frame, path: Point[]): void {
  const outline = shape === "box" ? boxCorners(path) : path;
  if (!encloses(outline)) return;
  const points = dataPath(frame, outline);
  const terms = termsOf(panel);
  select({
    cut: shapeCut(shape, terms, points),
    title: `${shape === "box" ? "Box" : "Lasso"} on ${panel.title || `${panel.x.column}, ${panel.y.column}`}`,
    outline: { terms, points },
  });
}

interface Props {
  panel: Panel;
  frame: Frame;
  onMove: (region: Region | null) => void;
  /** Called with the region that would bring a newly opened star into view. */
  onLost: (region: Region) => void;
  children: ComponentChildren;
}

/** The part of a panel that takes gestures. */
export function PlotArea({ panel, frame, onMove, onLost, children }: Props) {
  const { tool } = view.value;
  const ref = useZoom(frame, panel.region, onMove);
  const [pointer, setPointer] = useState<Point | null>(null);
  const column = panel.color.kind === "column" ? panel.color.column : atlas.value.ranking;
  const picking = (at: Point) => ({
    ...planeOf(panel),
    frame,
    at,
    column,
    where: where.value,
    marked: markedIn(panel),
  });

  const { path, handlers } = useDrag(
    (points) => {
      if (tool === "lasso" || tool === "box") selectShape(tool, panel, frame, points);
      const region =
        tool === "zoom" && encloses(boxCorners(points)) && regionBetween(frame, points[0], points[points.length - 1]);
      if (region) onMove(region);
    },
    (at) => attempt(() => ask("pick", picking(at)).then((star) => star && showStar(star.source_id))),
  );
  const hovered = useAnswer("pick", pointer && !path.length ? picking(pointer) : null).value;
  const spot = hovered && toPixel(frame, [hovered.x, hovered.y]);
  const near = spot && pointer && Math.hypot(spot[0] - pointer[0], spot[1] - pointer[1]) < 24;

  return (
    <div
      ref={ref}
      class={`area ${tool}`}
      role="application"
      aria-label="Stars. Arrow keys pan; plus and minus zoom."
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the arrow keys
      tabIndex={0}
      style={{
        left: `${MARGIN.left}px`,
        top: `${MARGIN.top}px`,
        width: `${frame.width}px`,
        height: `${frame.height}px`,
      }}
      {...handlers}
      onMouseMove={(event) => setPointer(pointOf(event))}
      onMouseLeave={() => setPointer(null)}
      onWheel={() => setPointer(null)}
    >
      {children}
      <svg class="fill marks" aria-hidden="true">
        <Marks panel={panel} frame={frame} onLost={onLost} />
        {tool !== "pan" && path.length > 1 && (
          <polygon class="drawing" points={(tool === "lasso" ? path : boxCorners(path)).join(" ")} />
        )}
        {near && <circle class="hovered" cx={spot[0]} cy={spot[1]} r={6} />}
      </svg>
      {near && (
        <div
          role="tooltip"
          class={`tooltip ${spot[0] > frame.width / 2 ? "leftward" : ""}`}
          style={{ left: `${spot[0]}px`, top: `${spot[1]}px` }}
        >
          <b>{hovered.source_id}</b>
          <span>
            {column} {cellText(hovered.value, 4)}
          </span>
        </div>
      )}
    </div>
  );
}
