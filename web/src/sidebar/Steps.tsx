import { X } from "lucide-preact";
import { useState } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { Select } from "../controls/Fields";
import { atlas, withPresentNames } from "../state/atlas";
import type { Combine, Step } from "../state/steps";
import { change, view } from "../state/store";
import { CutInput } from "./CutField";

const JOINS: [Combine, string][] = [
  ["add", "or"],
  ["intersect", "and"],
  ["subtract", "not"],
];

function replace(step: Step, ...others: Step[]): void {
  change({ steps: view.value.steps.flatMap((one) => (one === step ? others : [one])) });
}

/** The steps that make the selection. A click on one edits its cut. */
export function Steps() {
  const [edited, setEdited] = useState<Step | null>(null);
  return (
    <ol class="steps">
      {view.value.steps.map((step, index) => {
        const cut = withPresentNames(step.cut);
        const title = atlas.value.groups.find((group) => group.cut === cut)?.name ?? step.title;
        const edit = (typed: { cut: string; title: string }) => {
          setEdited(null);
          replace(step, { combine: step.combine, ...typed });
        };
        return step === edited ? (
          <li key={index} class="edited">
            <CutInput label="Edit the cut" cut={cut} onCut={edit} onCancel={() => setEdited(null)} />
          </li>
        ) : (
          <li key={index}>
            {(index > 0 || step.combine === "subtract") && (
              <Select
                label="How this step combines"
                value={step.combine}
                options={JOINS}
                onChange={(combine) => replace(step, { ...step, combine })}
              />
            )}
            <button
              type="button"
              class="grow clip"
              title={`Edit: ${title.slice(0, 500)}`}
              onClick={() => setEdited(step)}
            >
              {title.slice(0, 100)}
            </button>
            <IconButton icon={X} title="Remove this step" onClick={() => replace(step)} />
          </li>
        );
      })}
    </ol>
  );
}
