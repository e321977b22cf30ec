import { useLayoutEffect, useRef } from "preact/hooks";
import { useAnswer } from "../server/useAnswer";
import { termsOf } from "../state/atlas";
import type { Point } from "../state/steps";
import { view, where } from "../state/store";
import type { Panel, Region } from "../state/view";
import { type Frame, planeOf, regionBetween, sameAxis, toPixel } from "./geometry";
import { type Mark, rankLabels, type TextBox } from "./rankLabels";

export const RANKS_MARKED = 20;

const rankedIn = ({ ranked }: Panel) => (ranked ? { by: ranked, count: RANKS_MARKED } : null);

/** The stars to mark: the open one with its neighbors, or else the top of a ranking. */
export function markedIn(panel: Panel): { by?: string; around?: string } | null {
  const { star, tab } = view.value;
  return star !== null && (tab === "star" || tab === "review") ? { around: star } : rankedIn(panel);
}

/** The lassos and boxes of the selection that were drawn on this panel's axes. */
export function outlinesIn(panel: Panel): Point[][] {
  const terms = termsOf(panel).join();
  return view.value.steps.flatMap(({ outline }) => (outline?.terms.join() === terms ? [outline.points] : []));
}

/** Call `onLost` once for each star that is opened in the Star tab and lies out of view. */
function useFinding(star: string | undefined, mark: Mark | undefined, frame: Frame, onLost: (region: Region) => void) {
  const found = useRef(view.peek().star); // A link's own view stays as it is.
  useLayoutEffect(() => {
    if (!star || star === found.current) return;
    found.current = star;
    if (mark?.rank !== 1 || view.peek().tab !== "star") return;
    const [[x, y], { width, height }] = [mark.at, frame];
    const region = regionBetween(frame, [x - width / 2, y - height / 2], [x + width / 2, y + height / 2]);
    if (region && (x < 0 || x > width || y < 0 || y > height)) onLost(region);
  });
}

function useMarks(panel: Panel, frame: Frame): { ranked: Mark[]; around: Mark[]; star?: string } {
  const [{ x, y }, marked] = [planeOf(panel), markedIn(panel)];
  const { value, question } = useAnswer("points", marked && { x, y, marked, where: where.value });
  if (!value || !question || !sameAxis(question.x, x) || !sameAxis(question.y, y)) return { ranked: [], around: [] };
  const marks = value.flatMap((star, index) =>
    star.x === null || star.y === null ? [] : [{ at: toPixel(frame, [star.x, star.y]), rank: index + 1 }],
  );
  return question.marked.by
    ? { ranked: marks, around: [] }
    : { ranked: [], around: marks, star: question.marked.around };
}

/** What lies over the stars: outlines of the selection, the Sun, ranks, and the open star with its neighbors. */
export function Marks({ panel, frame, onLost }: { panel: Panel; frame: Frame; onLost: (region: Region) => void }) {
  const { ranked, around, star } = useMarks(panel, frame);
  useFinding(star, around[0], frame, onLost);
  const sun = toPixel(frame, [0, 0]);
  const named: TextBox[] = panel.sun ? [{ text: "Sun", at: [sun[0] + 20, sun[1] - 9] }] : [];
  return (
    <>
      {outlinesIn(panel).map((points, index) => (
        <polygon key={index} class="outline" points={points.map((point) => toPixel(frame, point)).join(" ")} />
      ))}
      {ranked.map(({ at, rank }) => (
        <circle key={rank} class="ranked" cx={at[0]} cy={at[1]} r={4.5} />
      ))}
      {panel.sun && [6, 1].map((radius) => <circle key={radius} class="sun" cx={sun[0]} cy={sun[1]} r={radius} />)}
      {[...named, ...rankLabels(ranked, frame, named)].map(({ text, at }) => (
        <text key={text} x={at[0]} y={at[1]}>
          {text}
        </text>
      ))}
      {around.toReversed().map(({ at, rank }) => (
        <circle
          key={rank}
          class={rank === 1 ? "open-star" : "neighbor"}
          cx={at[0]}
          cy={at[1]}
          r={rank === 1 ? 7 : 2.5}
        />
      ))}
    </>
  );
}
