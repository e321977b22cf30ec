import { Shapes } from "lucide-preact";
import { useState } from "preact/hooks";
import { ActionButton } from "../controls/Buttons";
import { Empty, Status } from "../controls/Messages";
import { count } from "../controls/numbers";
import type { Found } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { colorByGroups, freeName, saveGroup } from "../state/groups";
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

function OnTheMap() {
  // Asked by a click and not by each change, since choosing one of the groups changes the selection.
  const [question, setQuestion] = useState<{ where: string; map: string | null } | null>(null);
  const answer = useAnswer("found-groups", question);
  const found = answer.value;
  const saveAll = async () => {
    for (const { cut } of found ?? []) await saveGroup(freeName("Group"), cut);
    colorByGroups();
  };
  return (
    <section class="pane grow" aria-label="Groups on the map">
      <header class="bar">
        <h2 class="grow">Groups on the map</h2>
        <ActionButton action={saveAll} disabled={!found?.length}>
          Save all
        </ActionButton>
        <button
          type="button"
          class="button primary"
          aria-busy={answer.busy}
          onClick={() => setQuestion({ where: where.value, map: shownMap.value })}
        >
          {where.value ? "Split the selection" : "Find groups"}
        </button>
      </header>
      <div class="stage">
        {found?.length ? (
          <FoundList found={found} name="Found group" />
        ) : (
          <Empty icon={Shapes} title={found ? "These stars form no separate groups" : "Let the map suggest groups"}>
            Dense regions of the map are outlined, and each is described by what sets it apart.
          </Empty>
        )}
        <Status of={[answer]} />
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
