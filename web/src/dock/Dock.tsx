import { Maximize2, Minimize2 } from "lucide-preact";
import type { ComponentType } from "preact";
import { IconButton } from "../controls/Buttons";
import { Audit } from "../learning/Audit";
import { Classify } from "../learning/Classify";
import { Estimate } from "../learning/Estimate";
import { MoreLike } from "../learning/MoreLike";
import { HistogramPanel } from "../plots/HistogramPanel";
import { OpenStar } from "../review/OpenStar";
import { Review } from "../review/Review";
import { StacksPanel } from "../spectra/StacksPanel";
import { adjust, change, view } from "../state/store";
import type { Tab } from "../state/view";
import { Compare } from "./Compare";
import { Families } from "./Families";
import { FindGroups } from "./FindGroups";
import { Measure } from "./Measure";
import { Table } from "./Table";

function Spectra() {
  return (
    <>
      <StacksPanel />
      <HistogramPanel />
    </>
  );
}

const TOOLS: Record<Tab, [title: string, content: ComponentType]> = {
  review: ["Review", Review],
  star: ["Star", OpenStar],
  table: ["Table", Table],
  spectra: ["Spectra", Spectra],
  compare: ["Compare", Compare],
  alike: ["More like these", MoreLike],
  families: ["Families", Families],
  groups: ["Groups", FindGroups],
  measure: ["Columns", Measure],
  classify: ["Classify", Classify],
  estimate: ["Estimate", Estimate],
  audit: ["Audit", Audit],
};

/** A tab with several tools lists them once it is open. */
const TABS: Record<string, Tab[]> = {
  Review: ["review"],
  Star: ["star"],
  Table: ["table"],
  Spectra: ["spectra"],
  Compare: ["compare"],
  Find: ["families", "groups", "alike"],
  Measure: ["measure", "classify", "estimate", "audit"],
};

function TabButton({ title, tools }: { title: string; tools: Tab[] }) {
  const open = tools.includes(view.value.tab);
  return (
    <button type="button" role="tab" aria-selected={open} onClick={() => open || change({ tab: tools[0] })}>
      {title}
    </button>
  );
}

export function Dock() {
  const { tab, expanded } = view.value;
  const [title, Content] = TOOLS[tab];
  const siblings = Object.values(TABS).find((tools) => tools.length > 1 && tools.includes(tab));
  return (
    <section class="card pane dock">
      <header class="tabs">
        <div role="tablist">
          {Object.entries(TABS).map(([name, tools]) => (
            <TabButton key={name} title={name} tools={tools} />
          ))}
        </div>
        {siblings && (
          <div role="tablist" class="segments">
            {siblings.map((tool) => (
              <TabButton key={tool} title={TOOLS[tool][0]} tools={[tool]} />
            ))}
          </div>
        )}
        <span class="grow" />
        <IconButton
          icon={expanded ? Minimize2 : Maximize2}
          title={expanded ? "Show the panels (F)" : "Fill the window (F)"}
          onClick={() => adjust({ expanded: !expanded })}
        />
      </header>
      <div role="tabpanel" aria-label={title} class="columns">
        <Content />
      </div>
    </section>
  );
}
