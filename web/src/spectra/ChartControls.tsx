import { Ruler, Scan, SlidersHorizontal } from "lucide-preact";
import { IconButton, Segments } from "../controls/Buttons";
import { Check } from "../controls/Fields";
import { Popover } from "../controls/Popover";
import { atlas } from "../state/atlas";
import { change, changeIn, view } from "../state/store";
import type { Unit } from "../state/view";
import { measuring, setMeasuring } from "./measuring";
import { UNITS } from "./units";

/** What every chart of spectra shows, as a saved figure is asked for it. */
export const chartChoices = () => ({ ...view.value.spectra, unit: view.value.unit });

export function ChartControls() {
  const { range, lines, bands } = view.value.spectra;
  return (
    <>
      {atlas.value.owner && (
        <IconButton
          icon={Ruler}
          title="Measure a window"
          pressed={measuring.value !== null}
          onClick={() => setMeasuring(!measuring.value)}
        />
      )}
      <IconButton
        icon={Scan}
        title="Show all wavelengths"
        disabled={!range}
        onClick={() => changeIn("spectra", { range: null })}
      />
      <Popover title="Spectrum options" icon={SlidersHorizontal}>
        {() => (
          <>
            <Check checked={lines} onChange={(on) => changeIn("spectra", { lines: on })}>
              Mark known lines
            </Check>
            <Check checked={bands} onChange={(on) => changeIn("spectra", { bands: on })}>
              Show bands
            </Check>
            <Segments
              label="Show wavelengths in"
              value={view.value.unit}
              options={Object.entries(UNITS).map(([unit, { symbol }]) => ({ value: unit as Unit, text: symbol }))}
              onChange={(unit) => change({ unit })}
            />
            <small>Drag or scroll to zoom. Double-click to reset.</small>
          </>
        )}
      </Popover>
    </>
  );
}
