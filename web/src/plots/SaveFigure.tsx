import { ImageDown } from "lucide-preact";
import { Downloads } from "../controls/Downloads";
import { Popover } from "../controls/Popover";
import type { Exact, Path, Question } from "../server/api";
import type { Series } from "../state/groups";

/** Figures are on white paper, whatever the theme. */
export function onPaper(series: Series[], ink: string): Series[] {
  return series.map((one) => (one.color === ink ? { ...one, color: "#1b2030" } : one));
}

interface Props<P extends Path, Q> {
  path: P;
  /** Null while there is nothing to draw. */
  question: Exact<Q, Question<P>> | null;
}

export function SaveFigure<P extends Path, Q extends Question<P>>({ path, question }: Props<P, Q>) {
  return (
    <Popover title="Save figure" icon={ImageDown} disabled={!question}>
      {(close) =>
        question && (
          <Downloads<P, Q>
            path={path}
            question={question}
            name={path.replace("figures/", "")}
            formats={{ png: "PNG", pdf: "PDF" }}
            onDone={close}
          />
        )
      }
    </Popover>
  );
}
