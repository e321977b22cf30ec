import { atlas } from "../state/atlas";
import { change } from "../state/store";
import { type Errand, firstView } from "../state/view";
import { inOrder, judge } from "./keys";

/** The question that a tool asks of each star, and the way back to that tool. */
export function ErrandBar({ errand: { from, starClass }, ended }: { errand: Errand; ended: boolean }) {
  const back = inOrder(() => change({ tab: from, review: firstView(atlas.value).review }));
  return (
    <header class="bar errand">
      <b class="clip">
        {starClass ? `Is this star of the class “${starClass}”?` : "Does this star belong in the sample?"}
      </b>
      <button type="button" class="button" disabled={ended} onClick={() => judge("interesting")}>
        Yes
      </button>
      <button type="button" class="button" disabled={ended} onClick={() => judge("not interesting")}>
        No
      </button>
      <small class="grow clip">The answer is saved as its {starClass ? "class" : "thumb"}.</small>
      <button type="button" class={`button ${ended ? "primary" : ""}`} onClick={back}>
        Back to {from === "audit" ? "Audit" : "Classify"}
      </button>
    </header>
  );
}
