import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useEscape } from "../plots/useDrag";
import { view } from "../state/store";
import type { Region } from "../state/view";
import { type Frame, regionBetween } from "./geometry";

const KEY_MOVES: Record<string, [scale: number, right: number, down: number]> = {
  ArrowLeft: [1, 40, 0],
  ArrowRight: [1, -40, 0],
  ArrowUp: [1, 0, 40],
  ArrowDown: [1, 0, -40],
  "+": [1.4, 0, 0],
  "=": [1.4, 0, 0],
  "-": [1 / 1.4, 0, 0],
};

/** Wheel zoom, dragging with the pan tool, and the same by keyboard. The view holds the region, not d3. */
export function useZoom(frame: Frame, region: Region | null, onMove: (region: Region | null) => void) {
  const ref = useRef<HTMLDivElement>(null);
  const latest = useRef({ frame, region, onMove });
  latest.current = { frame, region, onMove };
  const pan = useRef<{ from: Region | null; canceled: boolean } | null>(null);
  useEscape(
    () => pan.current !== null,
    () => {
      if (!pan.current) return;
      pan.current.canceled = true;
      onMove(pan.current.from);
    },
  );

  useLayoutEffect(() => {
    const move = (scale: number, x: number, y: number) => {
      const now = latest.current.frame;
      const next = regionBetween(now, [-x / scale, -y / scale], [(now.width - x) / scale, (now.height - y) / scale]);
      if (!next) return;
      latest.current.frame = { ...now, ...next };
      latest.current.onMove(next);
    };
    let last = zoomIdentity;
    const behavior = zoom<HTMLDivElement, unknown>()
      .filter((event) => event.type === "wheel" || (view.peek().tool === "pan" && !event.button))
      .on("start", ({ sourceEvent }: D3ZoomEvent<HTMLDivElement, unknown>) => {
        if (sourceEvent.type !== "wheel") pan.current = { from: latest.current.region, canceled: false };
      })
      .on("end", () => {
        pan.current = null;
      })
      .on("zoom", ({ transform }: D3ZoomEvent<HTMLDivElement, unknown>) => {
        const scale = transform.k / last.k;
        if (!pan.current?.canceled) move(scale, transform.x - last.x * scale, transform.y - last.y * scale);
        last = transform;
      });
    select(ref.current as HTMLDivElement)
      .call(behavior)
      .on("dblclick.zoom", null)
      .on("keydown", (event: KeyboardEvent) => {
        if (!(event.key in KEY_MOVES) || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        const [scale, right, down] = KEY_MOVES[event.key];
        const { width, height } = latest.current.frame;
        move(scale, right + (width * (1 - scale)) / 2, down + (height * (1 - scale)) / 2);
      });
  }, []);
  return ref;
}
