import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Point } from "../state/steps";

const LEAST_MOVE = 4;
/** A press that stays this near to where it began is a click, however much the hand slips. */
const SLIP = 8;

export function pointOf(event: MouseEvent): Point {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** What lies beyond the edge is not drawn, so a drag stops there. */
function pointWithin(event: MouseEvent): Point {
  const { width, height } = (event.currentTarget as Element).getBoundingClientRect();
  const [x, y] = pointOf(event);
  return [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)];
}

const apart = (a: Point, b: Point) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** While `dragging` says so, Escape calls `cancel` and does nothing else. */
export function useEscape(dragging: () => boolean, cancel: () => void): void {
  useLayoutEffect(() => {
    const listen = (event: KeyboardEvent) => {
      if (event.key !== "Escape" || !dragging()) return;
      event.preventDefault();
      cancel();
    };
    addEventListener("keydown", listen, true);
    return () => removeEventListener("keydown", listen, true);
  });
}

/** The path of a drag in progress, in the element's pixels. Escape cancels it. */
export function useDrag(onDrag: (path: Point[]) => void, onClick?: (at: Point) => void) {
  const pressed = useRef<Point[]>([]);
  const [path, setPath] = useState<Point[]>([]);
  const keep = (points: Point[]) => {
    pressed.current = points;
    setPath(points);
  };
  useEscape(
    () => pressed.current.length > 0,
    () => keep([]),
  );
  const handlers = {
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
      keep([pointWithin(event)]);
    },
    onPointerMove(event: PointerEvent) {
      const [points, now] = [pressed.current, pointWithin(event)];
      const last = points.at(-1);
      if (last && apart(now, last) >= (points.length > 1 ? LEAST_MOVE : SLIP)) keep([...points, now]);
    },
    onPointerUp(event: PointerEvent) {
      const points = pressed.current;
      keep([]);
      if (points.length > 1) onDrag([...points, pointWithin(event)]);
      else if (points.length) onClick?.(points[0]);
    },
    onPointerCancel: () => keep([]),
  };
  return { path, handlers };
}
