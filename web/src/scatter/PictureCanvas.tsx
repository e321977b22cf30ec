import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Picture } from "../server/api";
import { atlas } from "../state/atlas";
import { type Frame, toPixel } from "./geometry";
import { colored } from "./shades";

/** The frame in the picture's own pixels, which are finer than the page's on a dense screen. */
export function pictureFrame(frame: Frame): { frame: Frame; ratio: number } {
  const { picture_side, picture_pixels } = atlas.value.limits;
  const ratio = Math.min(
    devicePixelRatio,
    2,
    picture_side / Math.max(frame.width, frame.height),
    Math.sqrt((0.96 * picture_pixels) / (frame.width * frame.height)), // With room for rounding up.
  );
  return {
    frame: { ...frame, width: Math.round(frame.width * ratio), height: Math.round(frame.height * ratio) },
    ratio,
  };
}

interface Props {
  frame: Frame;
  picture: Picture;
  /** What the picture shows. During a drag it lags behind `frame`, and is moved to fit. */
  drawn: Frame;
  table: Uint32Array;
}

export function PictureCanvas({ frame, picture, drawn, table }: Props) {
  const ref = useRef<HTMLCanvasElement>(null);
  const image = useMemo(() => colored(picture, drawn.width, table), [picture, drawn.width, table]);
  const fine = pictureFrame(frame).frame;
  const [left, top] = toPixel(fine, [drawn.x[0], drawn.y[1]]);
  const [right, bottom] = toPixel(fine, [drawn.x[1], drawn.y[0]]);
  useLayoutEffect(() => {
    const context = ref.current?.getContext("2d");
    context?.reset();
    context?.setTransform((right - left) / image.width, 0, 0, (bottom - top) / image.height, left, top);
    context?.drawImage(image, 0, 0);
  }, [image, left, top, right, bottom, fine.width, fine.height]);
  return <canvas ref={ref} class="fill" width={fine.width} height={fine.height} />;
}
