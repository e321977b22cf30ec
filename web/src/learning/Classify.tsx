import { signal } from "@preact/signals";
import { Tags } from "lucide-preact";
import { Select } from "../controls/Fields";
import { Empty } from "../controls/Messages";
import { cellText, count, percent } from "../controls/numbers";
import type { Classified } from "../server/api";
import { ask } from "../server/client";
import { zoomSpectra } from "../spectra/SpectrumChart";
import { reworded } from "../spectra/units";
import { atlas, loadAtlas } from "../state/atlas";
import { groupPools, poolSeries } from "../state/groups";
import { change, select, startErrand } from "../state/store";
import type { Pool } from "../state/view";
import { Field, Figure, ShareFigure, ToolPane } from "./ToolPane";

/** Null examples are the last time's. Stars that have been given a class always teach. */
const form = signal<{ name: string; examples: Pool | null; against: Pool | null }>({
  name: "",
  examples: "selection",
  against: null,
});
const last = signal<{ name: string; revision: string; found: Classified } | null>(null);

function edit(part: Partial<typeof form.value>): void {
  form.value = { ...form.value, ...part };
}

function cutOf(pool: Pool | null, side: string): string | null {
  const cut = pool && poolSeries(pool)?.cut;
  if (pool && !cut) throw new Error(`Select the ${side} first, or choose a group.`);
  return cut || null;
}

async function classify(): Promise<void> {
  const [name, { examples, against }] = [form.value.name.trim(), form.value];
  const question = { name, examples: cutOf(examples, "examples"), counterexamples: cutOf(against, "counterexamples") };
  const found = await ask("classify", question);
  await loadAtlas();
  last.value = { name, found, revision: atlas.value.stars_revision };
  edit({ examples: null, against: null }); // Or its own members, once selected, would be the next examples.
}

function Result({ name, found }: { name: string; found: Classified }) {
  const { column, members, shared, doubtful, wavelengths } = found;
  const cut = `${column} > 0.5`;
  const look = (low: number, high: number) => {
    const steps = [{ combine: "new" as const, cut, title: cut }];
    change({ tab: "compare", steps, compare: { first: "selection", second: "rest" } }, "deciding");
    zoomSpectra([2 * low - high - 1, 2 * high - low + 1], "deciding");
  };
  return (
    <div class="fill list">
      <dl class="figures">
        <Figure name="Members" value={count(members)}>
          have {cut}. The examples share {shared === "nothing" ? "no more than chance would give" : `a ${shared}`}.
        </Figure>
        <ShareFigure name="Cross-validated recall" share={found.recall} of="examples" />
        <ShareFigure
          name="Cross-validated precision"
          share={found.precision}
          of="labeled members"
          caveat="Few counterexamples flatter it."
          unknown="It needs counterexamples. Review the doubtful stars, and classify again."
        />
        <ShareFigure name="Precision at worst" share={found.least_precision} of="members are examples" />
      </dl>
      <div class="row">
        <button
          type="button"
          class="button"
          disabled={!members}
          onClick={() => select({ cut, title: cut, combine: "new" })}
        >
          Select the members
        </button>
        <button
          type="button"
          class="button"
          disabled={!doubtful}
          onClick={() =>
            doubtful && startErrand({ title: "Doubtful", cut: doubtful, from: "classify", starClass: name })
          }
        >
          Review the most doubtful
        </button>
        <small>Your answers count when you classify again.</small>
      </div>
      <h4>Wavelengths that decide</h4>
      {wavelengths.map(({ low, high, share, difference }) => (
        <button
          key={low}
          type="button"
          class="item deciding"
          title="Compare the members with the rest here"
          onClick={() => look(low, high)}
        >
          <span>{reworded(`${low.toFixed(2)}–${high.toFixed(2)} nm`)}</span>
          <i style={{ backgroundSize: `${100 * share}% 100%` }} />
          <span class="end">{percent(share)}</span>
          <small>
            flux {cellText(Math.abs(difference), 2)} {difference > 0 ? "above" : "below"} their look-alikes’
          </small>
        </button>
      ))}
      {!wavelengths.length && <p class="muted">None in particular.</p>}
    </div>
  );
}

/** A probability for every star, from a few examples. */
export function Classify() {
  const { name, examples, against } = form.value;
  const result = last.value?.revision === atlas.value.stars_revision ? last.value : null;
  const pools: [Pool, string][] = [["selection", "Selection"], ...groupPools.value];
  const before = result?.name === name.trim() ? "As before" : "By label";
  const fields = (
    <>
      <Field name="Class">
        <input
          aria-label="Name of the class"
          placeholder="Such as emission"
          required
          autocomplete="off"
          maxLength={atlas.value.limits.label}
          value={name}
          onInput={({ currentTarget: { value } }) => edit({ name: value })}
        />
      </Field>
      <Field name="Examples">
        <Select<Pool | null>
          label="Examples"
          value={examples}
          other="Choose"
          options={[...pools, [null, before]]}
          onChange={(next) => edit({ examples: next })}
        />
      </Field>
      <Field name="Against">
        <Select<Pool | null>
          label="Counterexamples"
          value={against}
          other="Choose"
          options={[[null, examples ? "By label" : before], ...pools]}
          onChange={(next) => edit({ against: next })}
        />
      </Field>
      <small>
        Stars that you have labeled with this class are examples too, and those of another count against it.
      </small>
    </>
  );
  return (
    <ToolPane title="Classify" fields={fields} run={classify}>
      {result ? (
        <Result {...result} />
      ) : (
        <Empty icon={Tags} title="Turn a few examples into a class">
          From three or more, every star gets a probability, as a column to cut and color by.
        </Empty>
      )}
    </ToolPane>
  );
}
