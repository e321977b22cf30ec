import type { Range } from "../server/api";
import { Form } from "./Fields";
import { cellText } from "./numbers";

/** The two ends of a scale. Null leaves them to the data. */
export function LimitFields({ limits, onChange }: { limits: Range; onChange: (limits: Range | null) => void }) {
  const submit = (field: (name: string) => string) => {
    const ends = [Number(field("low")), Number(field("high"))];
    onChange([Math.min(...ends), Math.max(...ends)]);
  };
  return (
    <Form key={limits.join()} class="row" onSubmit={submit}>
      {["low", "high"].map((name, end) => (
        <input
          key={name}
          name={name}
          aria-label={`${name} limit`}
          type="number"
          step="any"
          required
          defaultValue={cellText(limits[end], 4)}
        />
      ))}
      <button type="submit" class="button">
        Set
      </button>
      <button type="button" class="button" onClick={() => onChange(null)}>
        Auto
      </button>
    </Form>
  );
}
