import { Palette } from "lucide-preact";
import { Segments } from "../controls/Buttons";
import { Check, columnOptions, Select } from "../controls/Fields";
import { LimitFields } from "../controls/LimitFields";
import { cellText, count } from "../controls/numbers";
import { Popover } from "../controls/Popover";
import { Legend } from "../plots/Legend";
import type { Picture } from "../server/api";
import { columnNamed } from "../state/atlas";
import { theme } from "../state/theme";
import type { Coloring, ColorMap } from "../state/view";
import { COLOR_MAPS } from "./shades";

/** The picture on screen with what was asked of it, so that the key never describes another. */
type Drawn = Picture & { color: Omit<Coloring, "map"> };

interface Props {
  coloring: Coloring;
  drawn: Drawn | null;
  colors: string[];
  onChange: (part: Partial<Coloring>) => void;
}

function ColorKey({ drawn, colors }: { drawn: Drawn; colors: string[] }) {
  const { kind, column, log, maximum } = drawn.color;
  const missing = drawn.any_missing
    ? [{ name: kind === "groups" ? "In no group" : "Missing", color: theme.value.gray }]
    : [];
  if (drawn.categories) return <Legend keys={[...drawn.categories, ...missing]} />;
  const dense = kind === "density";
  const [low, high] = drawn.limits.map((limit) => (dense ? count(Math.round(limit)) : cellText(limit, 3)));
  const notes = dense
    ? ["overlapping stars", "log"]
    : [columnNamed(column)?.unit, log && "log", maximum ? "maximum" : "mean"];
  return (
    <div class="color-key">
      <span>{low}</span>
      <i style={{ background: `linear-gradient(to right, ${colors.join()})` }} />
      <span>{high}</span>
      <small class="clip">{notes.filter(Boolean).join(" · ")}</small>
      <Legend keys={missing} />
    </div>
  );
}

export function ColorControls({ coloring, drawn, colors, onChange }: Props) {
  const { kind, column } = coloring;
  const numeric = kind === "column" && columnNamed(column)?.numeric;
  const choose = (choice: string) =>
    onChange(
      choice === "density" || choice === "groups"
        ? { kind: choice }
        : { kind: "column", column: choice.slice("column:".length), log: false, limits: null },
    );
  return (
    <footer class="bar">
      <Select
        label="Color by"
        value={kind === "column" ? `column:${column}` : kind}
        other={column}
        options={[
          ["density", "Density"],
          ["groups", "Groups"],
          ...columnOptions().map(([name]): [string, string] => [`column:${name}`, name]),
        ]}
        onChange={choose}
      />
      <div class="grow">{drawn && <ColorKey drawn={drawn} colors={colors} />}</div>
      <Popover title="Color options" icon={Palette} disabled={!numeric && kind !== "density"}>
        {() => (
          <>
            <Segments
              label="Color map"
              value={coloring.map}
              options={(Object.keys(COLOR_MAPS) as ColorMap[]).map((value) => ({ value, text: value }))}
              onChange={(map) => onChange({ map })}
            />
            {numeric && (
              <>
                <Segments
                  label="Where stars share a pixel"
                  value={coloring.maximum}
                  options={[
                    { value: false, text: "Mean per pixel" },
                    { value: true, text: "Maximum per pixel" },
                  ]}
                  onChange={(maximum) => onChange({ maximum })}
                />
                <LimitFields
                  log={coloring.log}
                  limits={drawn?.limits ?? coloring.limits ?? [0, 1]}
                  onChange={(limits) => onChange({ limits })}
                />
                <Check checked={coloring.log} onChange={(log) => onChange({ log, limits: null })}>
                  Log scale
                </Check>
              </>
            )}
          </>
        )}
      </Popover>
    </footer>
  );
}
