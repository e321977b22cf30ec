import { signal } from "@preact/signals";
import { ClipboardCheck } from "lucide-preact";
import { Select } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { labelCounts } from "../review/labels";
import { ask } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { toNm, unitSymbol } from "../spectra/units";
import { groupPools, poolSeries } from "../state/groups";
import { where } from "../state/store";
import type { Pool } from "../state/view";
import { AuditResult } from "./AuditResult";
import { Field, ToolPane } from "./ToolPane";

const FEATURES: [feature: string, title: string][] = [
  ["mean", "Its own feature"],
  ["line", "A Gaussian line"],
  ["companion", "A companion"],
];

const form = signal({ feature: "mean", known: null as Pool | null, starClass: null as string | null });

function edit(part: Partial<typeof form.value>): void {
  form.value = { ...form.value, ...part };
}

function strengthsIn(text: string): number[] | null {
  const strengths = text
    .split(/[\s,;]+/)
    .filter(Boolean)
    .map(Number);
  if (!strengths.every(Number.isFinite)) throw new Error("Give the strengths as numbers, such as 0.1 0.5 1.");
  return strengths.length ? strengths : null;
}

function audit(field: (name: string) => string): Promise<unknown> {
  const { feature, known, starClass } = form.value;
  const number = (name: string) => Number(field(name));
  return ask("audit", {
    where: where.value,
    line: feature === "line" ? ([toNm(number("center")), toNm(number("width"))] as [number, number]) : null,
    companion: feature === "companion" ? number("velocity") : null,
    strengths: strengthsIn(field("strengths")),
    known: (known && poolSeries(known)?.cut) || null,
    star_class: starClass,
  });
}

function NumberField({ name, label }: { name: string; label: string }) {
  return <input name={name} type="number" step="any" required aria-label={label} title={label} placeholder={label} />;
}

function Fields() {
  const { feature, known, starClass } = form.value;
  const classes = labelCounts.value.flatMap(({ field, label }): [string, string][] =>
    field === "star_class" ? [[label, `Class: ${label}`]] : [],
  );
  return (
    <>
      <Field name="Inject">
        <Select
          label="Feature to inject"
          value={feature}
          options={FEATURES}
          onChange={(next) => edit({ feature: next })}
        />
      </Field>
      {feature === "line" && (
        <Field name={`In ${unitSymbol()}`}>
          <NumberField name="center" label="Center" />
          <NumberField name="width" label="FWHM" />
        </Field>
      )}
      {feature === "companion" && (
        <Field name="In km/s">
          <NumberField name="velocity" label="Its velocity" />
        </Field>
      )}
      <Field name="Strengths">
        <input
          name="strengths"
          aria-label="Strengths"
          placeholder="Weak to strong"
          title="Such as 0.1 0.5 1. A negative line absorbs."
          autocomplete="off"
        />
      </Field>
      {feature === "mean" && <small>A sample favors strong cases, so the share at 1 is not its completeness.</small>}
      <Field name="Known stars">
        <Select<Pool | null>
          label="Known stars"
          value={known}
          other="None"
          options={[[null, "None"], ...groupPools.value]}
          onChange={(next) => edit({ known: next })}
        />
      </Field>
      <Field name="Purity by">
        <Select<string | null>
          label="Purity by"
          value={starClass}
          options={[[null, "Thumbs"], ...classes]}
          onChange={(next) => edit({ starClass: next })}
        />
      </Field>
    </>
  );
}

/** How complete and how pure the selection is. */
export function Audit() {
  const answer = useAnswer("last-audit", where.value ? { where: where.value } : null);
  const found = answer.question?.where === where.value ? answer.value?.audit : null;
  return (
    <ToolPane
      title="Audit the selection"
      fields={<Fields />}
      run={(field) => audit(field).then(answer.retry)}
      disabled={!where.value}
    >
      {found && <AuditResult audit={found} />}
      {!found && !answer.busy && (
        <Empty icon={ClipboardCheck} title="How complete and how pure is the selection?">
          Select a sample by a cut on columns. A feature is written into other stars’ spectra to see how many the cut
          recovers, and you review a random draw of the sample.
        </Empty>
      )}
      <Status of={[answer]} />
    </ToolPane>
  );
}
