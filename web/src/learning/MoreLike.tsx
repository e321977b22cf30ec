import { ScanSearch } from "lucide-preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { Select } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { count } from "../controls/numbers";
import { Pager } from "../controls/Pager";
import { LineChart } from "../plots/LineChart";
import { StarSketch } from "../review/Gallery";
import type { Matches } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { groups } from "../state/groups";
import { listedIds } from "../state/steps";
import { change, select, showStar, view, where } from "../state/store";
import type { Examples } from "../state/view";

const PAGE = 12;

function offered(): Examples[] {
  const { star, steps } = view.value;
  const selection = { title: steps.length === 1 ? steps[0].title : "the selection", cut: where.value };
  return [
    ...(star === null ? [] : [{ title: star, cut: listedIds([star]) }]),
    ...groups.value.map(({ name, cut }) => ({ title: name, cut })),
    ...(where.value ? [selection] : []),
  ];
}

interface TilesProps {
  matches: Matches;
  offset: number;
  /** Whether the user has asked to see where chance begins. */
  sought: boolean;
}

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "center" });

function Tiles({ matches: { stars, alike }, offset, sought }: TilesProps) {
  const shown = stars.slice(offset, offset + PAGE);
  const spectra = useAnswer("gallery", { ids: shown.map(({ source_id }) => source_id) });
  return (
    <>
      <div key={offset} class="fill tiles matches">
        {shown.map(({ source_id: id, likeness, beyond_chance }, index) => (
          <Fragment key={id}>
            {!beyond_chance && (offset + index === alike || index === 0) && (
              <h4 ref={sought ? reveal : undefined} class="divider">
                {offset + index === alike ? "Chance begins here" : "These may match by chance"}
              </h4>
            )}
            <button type="button" class={`tile ${beyond_chance ? "" : "chance"}`} onClick={() => showStar(id)}>
              <span class="row">
                <b>{offset + index + 1}</b>
                <small class="grow clip">{id}</small>
                <small title="Likeness">{likeness.toFixed(2)}</small>
              </span>
              <StarSketch of={spectra.value?.find(({ source_id }) => source_id === id)} />
            </button>
          </Fragment>
        ))}
      </div>
      <Status of={[spectra]} />
    </>
  );
}

/** The stars most like some examples, in order, and where chance begins. */
export function MoreLike() {
  const { alike: examples } = view.value;
  const answer = useAnswer("more-like", examples && { where: examples.cut });
  const matches = answer.question?.where === examples?.cut ? answer.value : undefined;
  const [page, setPage] = useState({ of: examples, offset: 0, sought: false });
  const { offset, sought } = page.of === examples ? page : { offset: 0, sought: false };
  const turn = (next: number, sought = false) => setPage({ of: examples, sought, offset: next - (next % PAGE) });
  const choices = offered();
  return (
    <>
      <section class="pane grow" aria-label="Matches">
        <header class="bar">
          <h2>More like</h2>
          <Select
            label="Examples"
            value={examples?.cut}
            other={examples?.title ?? "Choose"}
            options={choices.map(({ title, cut }) => [cut, cut === where.value ? "the selection" : title])}
            onChange={(cut) => change({ alike: choices.find((one) => one.cut === cut) })}
          />
          <span class="grow" />
          {matches && matches.alike > 0 && matches.alike < matches.stars.length && (
            <button type="button" class="button plain" onClick={() => turn(matches.alike, true)}>
              Go to where chance begins
            </button>
          )}
          {matches && <Pager offset={offset} size={PAGE} total={matches.stars.length} onChange={turn} />}
        </header>
        <div class="stage">
          {!examples && (
            <Empty icon={ScanSearch} title="Which stars are like these?">
              Choose the open star, a group or the selection. They are matched by type, by a feature, or by both.
            </Empty>
          )}
          {matches && <Tiles matches={matches} offset={offset} sought={sought} />}
          <Status of={[answer]} />
        </div>
      </section>
      {examples && matches && (
        <aside class="pane details likeness" aria-label="Likeness">
          <p>{matches.summary}</p>
          <button
            type="button"
            class="button primary"
            disabled={!matches.cut}
            onClick={() => matches.cut && select({ cut: matches.cut, title: `Like ${examples.title}` })}
          >
            {matches.cut ? `Select the ${count(matches.alike)} alike` : "None is beyond chance"}
          </button>
          <div class="stage">
            <LineChart
              x={matches.stars.map((_, index) => index + 1)}
              y={matches.stars.map(({ likeness }) => likeness)}
              xTitle="Rank (shaded: chance)"
              yTitle="Likeness"
              logX
              shadedFrom={matches.alike + 0.5}
            />
          </div>
        </aside>
      )}
    </>
  );
}
