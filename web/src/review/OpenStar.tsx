import { MousePointerClick } from "lucide-preact";
import { Empty } from "../controls/Messages";
import { StarView } from "../star/StarView";
import { view } from "../state/store";
import { LabelBar } from "./LabelBar";
import { labelOf, onScreen, setLabel, useLabels } from "./labels";

/** The Star tab. */
export function OpenStar() {
  const { star } = view.value;
  useLabels(star === null ? [] : [star]);
  if (star === null) {
    return (
      <Empty icon={MousePointerClick} title="No star is open">
        Click a star in a panel or in the table, or search for its id or name.
      </Empty>
    );
  }
  return (
    <div class="pane grow">
      <div class={`columns ${onScreen.value?.id === star ? "" : "stale"}`}>
        <StarView id={star} />
      </div>
      <LabelBar id={star} label={labelOf(star)} onChange={(field, text) => setLabel(star, field, text)} />
    </div>
  );
}
