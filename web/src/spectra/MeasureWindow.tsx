import { X } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { Form } from "../controls/Fields";
import type { Question, Range } from "../server/api";
import { send } from "../server/client";
import { loadAtlas } from "../state/atlas";
import { attempt, notify } from "../state/notices";
import { showColumn } from "../state/store";
import { bandsOf, changeMeasuring, type Measuring, markWindow, measuring, setMeasuring } from "./measuring";
import { fromNm, reworded, toNm, unitSymbol } from "./units";

/** Measure every star, and show the new column. */
export async function measure(what: Question<"measurements">, replace = false): Promise<void> {
  const { columns, shown } = await send(replace ? "put" : "post", "measurements", what);
  await loadAtlas();
  notify(`Measured for every star: ${columns.join(", ")}.`);
  showColumn(shown);
}

interface EndsProps {
  name: string;
  range: Range | null;
  onChange: (range: Range) => void;
  disabled?: boolean;
}

/** Two wavelengths, typed in the chosen unit. */
function Ends({ name, range, onChange, disabled }: EndsProps) {
  const holder = useRef<HTMLSpanElement>(null);
  const fields = () => [...(holder.current?.querySelectorAll("input") ?? [])];
  const shown = range?.map(fromNm);
  // Only when they change, so that nothing half typed is lost.
  useLayoutEffect(() => {
    for (const [end, field] of fields().entries()) field.value = String(shown?.[end] ?? "");
  }, [shown?.join()]);
  const read = () => {
    const [low, high] = fields().map((field) => toNm(field.valueAsNumber));
    if (!Number.isNaN(low + high)) onChange([low, high]);
  };
  return (
    <span ref={holder} class="ends">
      {["low", "high"].map((end) => (
        <input
          key={end}
          type="number"
          step="any"
          required
          aria-label={`${name} ${end}`}
          disabled={disabled}
          onChange={read}
        />
      ))}
    </span>
  );
}

function Marking({ what, children }: { what: Measuring["marking"]; children: string }) {
  return (
    <label class="check" title={`A drag on a spectrum marks the ${what}`}>
      <input
        type="radio"
        name="marking"
        checked={measuring.value?.marking === what}
        disabled={what === "continuum" && (!measuring.value?.window || measuring.value.level !== null)}
        onChange={() => changeMeasuring({ marking: what })}
      />
      {children}
    </label>
  );
}

export function MeasureWindow() {
  const [busy, setBusy] = useState(false);
  if (!measuring.value) return null;
  const { window, bands, level, redone } = measuring.value;
  const sides = window && bandsOf(window, bands);
  const submit = async (field: (name: string) => string) => {
    const { window, bands, level } = measuring.value as Measuring;
    if (!window || busy) return;
    const [[low, high], continuum] = [window, level ?? bandsOf(window, bands)];
    setBusy(true);
    await attempt(() =>
      measure({ kind: "width", low, high, continuum, name: field("name") }, field("name") === redone).then(
        () => setMeasuring(false),
        (error: Error) => Promise.reject(new Error(reworded(error.message))),
      ),
    );
    setBusy(false);
  };
  return (
    <Form class="measuring" onSubmit={submit}>
      <div class="row">
        <Marking what="window">{window ? `Window (${unitSymbol()})` : "Drag a window"}</Marking>
        <Ends name="Window" range={window} onChange={markWindow} />
        <input name="name" aria-label="Column name" placeholder="Column name" defaultValue={redone} />
        <button type="submit" class="button primary" aria-busy={busy}>
          Measure width
        </button>
        <IconButton icon={X} title="Stop measuring" onClick={() => setMeasuring(false)} />
      </div>
      <div class="row">
        <Marking what="continuum">Continuum</Marking>
        {["Blue band", "Red band"].map((name, side) => (
          <Ends
            key={name}
            name={name}
            range={sides?.[side] ?? null}
            disabled={!window || level !== null}
            onChange={(range) => changeMeasuring({ bands: bands.with(side, range) as typeof bands })}
          />
        ))}
        <input
          type="number"
          step="any"
          aria-label="Fixed continuum"
          placeholder="or flux"
          defaultValue={level ?? undefined}
          onChange={({ currentTarget: { value } }) =>
            changeMeasuring({ level: value ? Number(value) : null, marking: "window" })
          }
        />
      </div>
    </Form>
  );
}
