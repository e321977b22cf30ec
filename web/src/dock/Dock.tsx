import { Maximize2, Minimize2 } from "lucide-preact";
import type { ComponentType } from "preact";
import { IconButton } from "../controls/Buttons";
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

const TABS: Record<Tab, [title: string, content: ComponentType]> = {
  spectra: ["Spectra", Spectra],
  table: ["Table", Table],
  star: ["Star", OpenStar],
  review: ["Review", Review],
  compare: ["Compare", Compare],
  groups: ["Find groups", FindGroups],
  families: ["Families", Families],
  measure: ["Measure", Measure],
};

export function Dock() {
  const { tab, expanded } = view.value;
  const [title, Content] = TABS[tab];
  return (
    <section class="card pane dock">
      <header class="tabs">
        <div role="tablist" class="grow">
          {Object.entries(TABS).map(([name, [text]]) => (
            <button
              key={name}
              type="button"
              role="tab"
              aria-selected={name === tab}
              onClick={() => change({ tab: name as Tab })}
            >
              {text}
            </button>
          ))}
        </div>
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
