import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Form } from "../controls/Fields";
import { Problem } from "../controls/Messages";
import { count, percent } from "../controls/numbers";
import type { Share } from "../server/api";
import { atlas } from "../state/atlas";

interface Props {
  /** That of its button too. */
  title: string;
  fields: ComponentChildren;
  run: (field: (name: string) => string) => Promise<unknown>;
  disabled?: boolean;
  children: ComponentChildren;
}

/** A slow tool that only the owner may run: its form, with the reason if it fails, beside its result. */
export function ToolPane({ title, fields, run, disabled, children }: Props) {
  const [{ busy, problem }, setState] = useState({ busy: false, problem: "" });
  const { owner } = atlas.value;
  const submit = (field: (name: string) => string) => {
    if (busy) return;
    setState({ busy: true, problem: "" });
    run(field).then(
      () => setState({ busy: false, problem: "" }),
      (error: Error) => setState({ busy: false, problem: error.message }),
    );
  };
  return (
    <>
      <Form class="fields question" onSubmit={submit}>
        {fields}
        <button type="submit" class="button primary" aria-busy={busy} disabled={disabled || !owner}>
          {title}
        </button>
        <Problem>{problem}</Problem>
        {!owner && <small>Only the atlas’s owner can run this.</small>}
      </Form>
      <section class="stage grow" aria-label="Result">
        {children}
      </section>
    </>
  );
}

export function Field({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <span class="caption">{name}</span>
      {children}
    </div>
  );
}

export function Figure({ name, value, children }: { name: string; value: string; children: ComponentChildren }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        <output aria-label={name}>{value}</output>
        <small>{children}</small>
      </dd>
    </div>
  );
}

export const interval = ({ low, high }: Pick<Share, "low" | "high">) => `${percent(low)} to ${percent(high)}`;

/** `of` says what was counted, and `unknown` why there is no share. */
export function ShareFigure({
  name,
  share,
  of,
  unknown,
  caveat = "",
}: {
  name: string;
  share: Share | null;
  of: string;
  unknown?: string;
  caveat?: string;
}) {
  return (
    <Figure name={name} value={share ? percent(share.share) : "–"}>
      {share
        ? `${count(share.count)} of ${count(share.total)} ${of}; 95% interval ${interval(share)}. ${caveat}`
        : unknown}
    </Figure>
  );
}
