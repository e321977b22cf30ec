import { Download, Eye, EyeOff, GitCompareArrows, Pencil } from "lucide-preact";
import { DeleteButton, IconButton } from "../controls/Buttons";
import { Downloads } from "../controls/Downloads";
import { Form } from "../controls/Fields";
import { count } from "../controls/numbers";
import { Popover } from "../controls/Popover";
import { labelCounts, ownLabels } from "../review/labels";
import type { Group } from "../server/api";
import { atlas } from "../state/atlas";
import { canEdit, deleteGroup, editGroup, groups, isHidden, poolOf, toggleHidden } from "../state/groups";
import { attempt } from "../state/notices";
import { change, select } from "../state/store";

function GroupForm({ group, close }: { group: Group; close: () => void }) {
  return (
    <Form onSubmit={(field) => attempt(() => editGroup(group, field("name"), field("color")).then(close))}>
      <div class="row">
        <input
          name="name"
          class="grow"
          aria-label="Group name"
          required
          maxLength={atlas.value.limits.group_name}
          defaultValue={group.name}
        />
        <input name="color" type="color" aria-label="Group color" defaultValue={group.color} />
      </div>
      <div class="row spread">
        <button type="submit" class="button primary">
          Save
        </button>
        <DeleteButton action={() => deleteGroup(group)} />
      </div>
    </Form>
  );
}

function GroupItem({ group }: { group: Group }) {
  const { name, color, cut, size } = group;
  const hidden = isHidden(group);
  return (
    <li class={`row group ${hidden ? "muted" : ""}`}>
      <button type="button" class="item grow" title={`Select ${name}`} onClick={() => select({ cut, title: name })}>
        <i class="dot" style={{ background: color }} />
        <span class="grow clip">{name}</span>
        <small>{count(size)}</small>
      </button>
      <IconButton
        icon={hidden ? EyeOff : Eye}
        title={`${hidden ? "Show" : "Hide"} ${name}`}
        onClick={() => toggleHidden(group)}
      />
      {canEdit(group) && (
        <Popover title={`Edit ${name}`} icon={Pencil}>
          {(close) => <GroupForm group={group} close={close} />}
        </Popover>
      )}
    </li>
  );
}

export function GroupsSection() {
  const [first, second] = groups.value
    .filter((group) => !isHidden(group))
    .slice(-2)
    .map(poolOf);
  const compare = () => change({ tab: "compare", compare: { first, second: second ?? "rest" } });
  return (
    <section aria-label="Groups">
      <header class="row spread">
        <h2>Groups</h2>
        {first && (
          <button type="button" class="button plain" title="Compare the last two groups shown" onClick={compare}>
            <GitCompareArrows /> Compare
          </button>
        )}
      </header>
      {groups.value.length ? (
        <ul>
          {groups.value.map((group) => (
            <GroupItem key={group.id} group={group} />
          ))}
        </ul>
      ) : (
        <p class="muted">
          Saved selections appear here, and are kept in {atlas.value.owner ? "the atlas" : "this browser"}.
        </p>
      )}
    </section>
  );
}

export function LabelsSection() {
  if (!labelCounts.value.length) return null;
  return (
    <section aria-label="Labels">
      <header class="row spread">
        <h2>Labels</h2>
        <Popover title="Download labels and notes" icon={Download}>
          {(close) => (
            <Downloads path="exports/labels" question={{ labels: ownLabels.value }} name="labels" onDone={close} />
          )}
        </Popover>
      </header>
      <div>
        {labelCounts.value.map(({ field, label, size, cut, own }) => (
          <button
            key={`${field} ${label} ${own}`}
            type="button"
            class="item"
            onClick={() => select({ cut, title: `Labeled ${label}` })}
          >
            <span class="grow clip">
              {label} <small>{own && "yours"}</small>
            </span>
            <small>{count(size)}</small>
          </button>
        ))}
      </div>
    </section>
  );
}
