import { useAnswer } from "../server/useAnswer";
import { termsOf } from "../state/atlas";
import { view, where } from "../state/store";
import type { Panel } from "../state/view";
import { type Frame, planeOf, sameAxis, toPixel } from "./geometry";
import { type Mark, rankLabels, type TextBox } from "./rankLabels";

export const RANKS_MARKED = 20;

export const rankedIn = ({ ranked }: Panel) => (ranked ? { by: ranked, count: RANKS_MARKED } : null);

/** The stars to mark: the open one with its neighbors, or else the top of a ranking. */
export function markedIn(panel: Panel): { by?: string; around?: string } | null {
  const { star, tab } = view.value;
  return star !== null && (tab === "star" || tab === "review") ? { around: star } : rankedIn(panel);
}

function useMarks(panel: Panel, frame: Frame): { ranked: Mark[]; around: Mark[] } {
  const [{ x, y }, marked] = [planeOf(panel), markedIn(panel)];
  const { value, question } = useAnswer("points", marked && { x, y, marked, where: where.value });
  if (!value || !question || !sameAxis(question.x, x) || !sameAxis(question.y, y)) return { ranked: [], around: [] };
  const marks = value.flatMap((star, index) =>
    star.x === null || star.y === null ? [] : [{ at: toPixel(frame, [star.x, star.y]), rank: index + 1 }],
  );
  return question.marked.by ? { ranked: marks, around: [] } : { ranked: [], around: marks };
}

/** What lies over the stars: outlines of the selection, the Sun, ranks, and the open star with its neighbors. */
export function Marks({ panel, frame }: { panel: Panel; frame: Frame }) {
  const { steps } = view.value;
  const { ranked, around } = useMarks(panel, frame);
  const outlines = steps.flatMap(({ outline }) =>
    outline?.terms.join() === termsOf(panel).join() ? [outline.points] : [],
  );
  const sun = toPixel(frame, [0, 0]);
  const named: TextBox[] = panel.sun ? [{ text: "Sun", at: [sun[0] + 20, sun[1] - 9] }] : [];
  return (
    <>
      {outlines.map((points, index) => (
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
