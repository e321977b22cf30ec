import { useState } from "preact/hooks";
import type { Range } from "../server/api";
import { Form } from "./Fields";
import { Problem } from "./Messages";
import { cellText } from "./numbers";

interface Props {
  limits: Range;
  log: boolean;
  onChange: (limits: Range | null) => void;
}

/** The two ends of a scale. Null leaves them to the data. */
export function LimitFields({ limits, log, onChange }: Props) {
  const [problem, setProblem] = useState("");
  const set = (next: Range | null) => {
    const unusable =
      next && (next[0] === next[1] ? "must differ" : log && next[0] <= 0 && "of a log scale must be over 0");
    setProblem(unusable ? `The limits ${unusable}.` : "");
    if (!unusable) onChange(next);
  };
  const submit = (field: (name: string) => string) => {
    const ends = [Number(field("low")), Number(field("high"))];
    set([Math.min(...ends), Math.max(...ends)]);
  };
  return (
    <>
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
        <button type="button" class="button" onClick={() => set(null)}>
          Auto
        </button>
      </Form>
      <Problem>{problem}</Problem>
    </>
  );
}
