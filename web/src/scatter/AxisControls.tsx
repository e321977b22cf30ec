import { Axis3d } from "lucide-preact";
import { Check, columnOptions, Select } from "../controls/Fields";
import { Popover } from "../controls/Popover";
import type { PanelAxis } from "../server/api";
import { atlas } from "../state/atlas";
import type { Panel } from "../state/view";
import { RANKS_MARKED } from "./Marks";

interface Props {
  panel: Panel;
  update: (part: Partial<Panel>) => void;
}

function AxisFields({ name, axis, onChange }: { name: string; axis: PanelAxis; onChange: (axis: PanelAxis) => void }) {
  return (
    <div class="row">
      <span class="caption">{name}</span>
      <Select
        label={`${name} column`}
        value={axis.column}
        options={columnOptions(true)}
        onChange={(column) => onChange({ column, log: false, flip: false })}
      />
      <Check checked={axis.log} onChange={(log) => onChange({ ...axis, log })}>
        Log
      </Check>
      <Check checked={axis.flip} onChange={(flip) => onChange({ ...axis, flip })}>
        Flip
      </Check>
    </div>
  );
}

export function AxisControls({ panel, update }: Props) {
  const { presets } = atlas.value;
  const custom = { title: "", equal: false, sun: false, map: null, region: null };
  return (
    <>
      <Select
        label="Plot"
        value={presets.find(({ title }) => title === panel.title)}
        options={presets.map((preset) => [preset, preset.title])}
        other="Custom axes"
        onChange={(preset) => update({ ...preset, region: null })}
      />
      <Popover title="Axes and marks" icon={Axis3d}>
        {() => (
          <>
            <AxisFields name="X" axis={panel.x} onChange={(x) => update({ ...custom, x })} />
            <AxisFields name="Y" axis={panel.y} onChange={(y) => update({ ...custom, y })} />
            <Check checked={panel.equal} onChange={(equal) => update({ equal })}>
              Equal axes
            </Check>
            <div class="row">
              <span class="caption">Mark the top {RANKS_MARKED} by</span>
              <Select<string | null>
                label="Mark ranks by"
                value={panel.ranked}
                options={[[null, "Nothing"], ...columnOptions(true)]}
                onChange={(ranked) => update({ ranked })}
              />
            </div>
          </>
        )}
      </Popover>
    </>
  );
}
