import { BookmarkPlus } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { Segments } from "../controls/Buttons";
import { Form } from "../controls/Fields";
import { Problem } from "../controls/Messages";
import { count } from "../controls/numbers";
import { Popover } from "../controls/Popover";
import { useAnswer } from "../server/useAnswer";
import { atlas } from "../state/atlas";
import { colorByGroups, freeName, saveGroup, twins } from "../state/groups";
import { attempt } from "../state/notices";
import type { Combine } from "../state/steps";
import { adjust, change, view, where } from "../state/store";
import { CutField } from "./CutField";
import { ExportMenu } from "./ExportMenu";
import { Steps } from "./Steps";

const WAYS: { value: Combine; text: string; title: string }[] = [
  { value: "new", text: "New", title: "The next lasso or cut replaces the selection" },
  { value: "add", text: "Add", title: "The next lasso or cut adds its stars" },
  { value: "subtract", text: "Subtract", title: "The next lasso or cut takes its stars away" },
  { value: "intersect", text: "Intersect", title: "The next lasso or cut keeps only its stars" },
];

function SaveGroup() {
  const save = (name: string, close: () => void) =>
    attempt(() => saveGroup(name, where.value).then(close).then(colorByGroups));
  return (
    <Popover
      title="Save the selection as a group"
      text="Save group"
      icon={BookmarkPlus}
      kind="primary"
      disabled={!where.value}
    >
      {(close) => (
        <Form class="row" onSubmit={(field) => save(field("name") || freeName("Group"), close)}>
          <input
            name="name"
            class="grow"
            aria-label="Group name"
            placeholder={freeName("Group")}
            maxLength={atlas.value.limits.group_name}
            autocomplete="off"
          />
          <button type="submit" class="button primary">
            Save
          </button>
        </Form>
      )}
    </Popover>
  );
}

export function SelectionSection() {
  const { value, question, busy, error } = useAnswer("check", { where: where.value });
  useLayoutEffect(() => {
    if (value && question) twins.value = { where: question.where, cuts: value.same_as };
  }, [value, question]);
  const { combine } = view.value;
  const total = atlas.value.stars;
  const problem = error ?? value?.problem;
  return (
    <section aria-label="Selection">
      <header class="row spread">
        <h2>Selection</h2>
        {where.value && (
          <button
            type="button"
            class="button plain"
            title="Select all stars again (Esc)"
            onClick={() => change({ steps: [] })}
          >
            Clear
          </button>
        )}
      </header>
      <p class="total" aria-busy={busy} aria-live="polite">
        <output aria-label="Selected stars">{problem || !value ? "–" : count(value.size)}</output>
        <span class="muted">{where.value ? `of ${count(total)} stars` : "stars, no cut yet"}</span>
      </p>
      <CutField />
      <Steps />
      {(where.value || combine !== "new") && (
        <Segments label="Combine" value={combine} options={WAYS} onChange={(next) => adjust({ combine: next })} />
      )}
      <Problem>{problem}</Problem>
      <div class="row even">
        <SaveGroup />
        <ExportMenu />
      </div>
    </section>
  );
}
