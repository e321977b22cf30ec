import { ClipboardList } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form } from "../controls/Fields";
import { Copyable, Problem } from "../controls/Messages";
import { count } from "../controls/numbers";
import { Popover } from "../controls/Popover";
import { ask } from "../server/client";
import { atlas } from "../state/atlas";
import { attempt } from "../state/notices";
import { select } from "../state/store";

function PasteIds({ close }: { close: () => void }) {
  const [problem, setProblem] = useState<string | null>(null);
  const [unknown, setUnknown] = useState<string[]>([]);
  const submit = async (text: string) => {
    const { cut, size, missing, problem: found } = await ask("check-ids", { text });
    setProblem(found);
    setUnknown(missing);
    if (found) return;
    select({ cut, title: `${count(size)} pasted ids` });
    if (!missing.length) close();
  };
  return (
    <Form onSubmit={(field) => attempt(() => submit(field("ids")))}>
      <textarea
        name="ids"
        class="code"
        rows={6}
        required
        aria-label="Ids"
        placeholder="One id or name a line, or separated by commas"
      />
      <Problem>{problem}</Problem>
      <button type="submit" class="button primary">
        Select
      </button>
      {unknown.length > 0 && (
        <>
          <Problem>{`The others are selected, but the atlas lacks ${count(unknown.length)} of the ids:`}</Problem>
          <Copyable label="Unknown ids" text={unknown.join("\n")} />
        </>
      )}
    </Form>
  );
}

interface CutInputProps {
  label: string;
  id?: string;
  /** The cut to edit. Without one the field is for a new cut. */
  cut?: string;
  onCut: (step: { cut: string; title: string }) => void;
  onCancel?: () => void;
  children?: ComponentChildren;
}

/** A typed cut joins the selection only once the server has understood it. */
export function CutInput({ label, id, cut, onCut, onCancel, children }: CutInputProps) {
  const input = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const [busy, setBusy] = useState(false);
  useLayoutEffect(() => {
    if (cut) input.current?.focus();
  }, [cut]);
  const submit = async (text: string, form: HTMLFormElement) => {
    input.current?.blur(); // The keys are shortcuts again at once.
    setBusy(true);
    const checked = await ask("check", { where: text }).finally(() => setBusy(false));
    setProblem(checked.problem);
    if (checked.problem) input.current?.focus();
    else if (checked.cut) {
      if (input.current?.value.trim() === text) form.reset();
      onCut({ cut: checked.cut, title: text });
    }
  };
  const leaveOnEscape = ({ key }: KeyboardEvent) => {
    if (key !== "Escape") return;
    input.current?.blur();
    onCancel?.();
  };
  return (
    <>
      <div class="row" aria-busy={busy}>
        <Form class="row grow" onSubmit={(field, form) => attempt(() => submit(field("cut"), form))}>
          <input
            ref={input}
            id={id}
            name="cut"
            class="grow code"
            aria-label={label}
            aria-invalid={problem !== null}
            title="Type a cut and press Enter"
            placeholder={atlas.value.example_cut}
            defaultValue={cut}
            autocomplete="off"
            spellcheck={false}
            onInput={() => setProblem(null)}
            onKeyDown={leaveOnEscape}
          />
        </Form>
        {children}
      </div>
      <Problem>{problem}</Problem>
    </>
  );
}

export function CutField() {
  return (
    <CutInput id="cut" label="Cut" onCut={select}>
      <Popover title="Paste ids" icon={ClipboardList}>
        {(close) => <PasteIds close={close} />}
      </Popover>
    </CutInput>
  );
}
