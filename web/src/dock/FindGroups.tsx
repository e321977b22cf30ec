import { signal } from "@preact/signals";
import { Shapes } from "lucide-preact";
import { ActionButton } from "../controls/Buttons";
import { Empty, Status } from "../controls/Messages";
import { count } from "../controls/numbers";
import type { Found } from "../server/api";
import { ask } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { atlas } from "../state/atlas";
import { colorByGroups, freeName, groups, saveGroup } from "../state/groups";
import { notify } from "../state/notices";
import { select, shownMap, where } from "../state/store";

function FoundList({ found, name }: { found: Found[]; name: string }) {
  return (
    <div class="fill list">
      {found.map(({ cut, description, size }, index) => (
        <button
          key={cut}
          type="button"
          class="item found"
          aria-current={cut === where.value}
          onClick={() => select({ cut, title: `${name} ${index + 1}`, combine: "new" })}
        >
          <b class="end">{count(size)}</b>
          <span>{description}</span>
        </button>
      ))}
    </div>
  );
}

/** Asked by a click and not by each change, since choosing one of the groups changes the selection. */
const search = signal<{ where: string; map: string | null; revision: string; found: Found[] } | null>(null);

async function findGroups(): Promise<void> {
  const [question, revision] = [{ where: where.value, map: shownMap.value }, atlas.value.stars_revision];
  search.value = { ...question, revision, found: await ask("found-groups", question) };
}

/** What was found, for as long as the selection is the one that was split, or one of its groups. */
function stillFound(): Found[] | undefined {
  if (search.value?.map !== shownMap.value || search.value.revision !== atlas.value.stars_revision) return;
  const { found } = search.value;
  return [search.value.where, ...found.map(({ cut }) => cut)].includes(where.value) ? found : undefined;
}

function OnTheMap() {
  const found = stillFound();
  const saveAll = async () => {
    const before = groups.value.length;
    for (const { cut } of found ?? []) await saveGroup(freeName("Group"), cut, true);
    if (groups.value.length === before) notify("These groups are saved already.");
    colorByGroups();
  };
  return (
    <section class="pane grow" aria-label="Groups on the map">
      <header class="bar">
        <h2 class="grow">Groups on the map</h2>
        <ActionButton action={saveAll} disabled={!found?.length}>
          Save all
        </ActionButton>
        <ActionButton kind="primary" action={findGroups}>
          {where.value ? "Split the selection" : "Find groups"}
        </ActionButton>
      </header>
      <div class="stage">
        {found?.length ? (
          <FoundList found={found} name="Found group" />
        ) : (
          <Empty icon={Shapes} title={found ? "These stars form no separate groups" : "Let the map suggest groups"}>
            Dense regions of the map are outlined, and each is described by what sets it apart.
          </Empty>
        )}
      </div>
    </section>
  );
}

function Identical() {
  const answer = useAnswer("identical-groups", {});
  return (
    <section class="pane details wide" aria-label="Identical leaves">
      <header class="bar">
        <h2>Stars that the forest cannot tell apart</h2>
      </header>
      <div class="stage">
        {answer.value?.length === 0 && <p class="list muted">No two stars share all their leaves.</p>}
        {answer.value && <FoundList found={answer.value} name="Identical leaves" />}
        <Status of={[answer]} />
      </div>
    </section>
  );
}

export function FindGroups() {
  return (
    <>
      <OnTheMap />
      <Identical />
    </>
  );
}
