import { Lasso, ListOrdered, type LucideIcon, Scissors, Sparkles } from "lucide-preact";
import { atlas } from "../state/atlas";
import { adjust, change, select } from "../state/store";
import { GroupsSection, LabelsSection } from "./GroupsSection";
import { SelectionSection } from "./SelectionSection";

type Suggestion = [icon: LucideIcon, title: string, text: string, action: () => void];

function Suggestions() {
  const review = () =>
    change({ tab: "review", review: { pool: "all", by: atlas.value.ranking, position: 0, gallery: false } });
  const cuts = atlas.value.examples.map(
    ({ title, cut }): Suggestion => [Scissors, title, cut, () => select({ cut, title: cut, combine: "new" })],
  );
  const suggestions: Suggestion[] = [
    [ListOrdered, "Review the oddest stars", "Each against its nearest neighbors", review],
    [Lasso, "Lasso a part of the map", "Every view follows at once", () => adjust({ tool: "lasso", expanded: false })],
    [Sparkles, "Browse families of outliers", "Stars that are odd in the same way", () => change({ tab: "families" })],
    ...cuts,
  ];
  return (
    <section aria-label="Things to try">
      <h2>Things to try</h2>
      <div>
        {suggestions.map(([Icon, title, text, action]) => (
          <button key={title} type="button" class="item suggestion" onClick={action}>
            <Icon />
            <span>
              {title}
              <small>{text}</small>
            </span>
          </button>
        ))}
      </div>
    </section>
  );
}

export function Sidebar() {
  return (
    <aside class="card sidebar">
      <SelectionSection />
      <GroupsSection />
      <LabelsSection />
      <Suggestions />
    </aside>
  );
}
