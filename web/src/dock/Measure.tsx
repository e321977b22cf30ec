import { ActionButton } from "../controls/Buttons";
import { ask } from "../server/client";
import { measure, setMeasuring } from "../spectra/MeasureWindow";
import { atlas, loadAtlas } from "../state/atlas";
import { notify } from "../state/notices";
import { change, shownMap, view, where } from "../state/store";
import { MutualRanks } from "./MutualRanks";

async function crossmatch(): Promise<void> {
  const { message } = await ask("crossmatch", { where: where.value });
  await loadAtlas();
  notify(message);
  const { table } = view.value;
  change({
    tab: "table",
    table: { ...table, columns: [...new Set(["simbad_status", "simbad_name", "simbad_type", ...table.columns])] },
  });
}

async function chooseWindow(): Promise<void> {
  setMeasuring(true);
  change({ tab: "spectra" });
}

function tools() {
  const simbad = {
    title: "SIMBAD names and types",
    text: `For the ${where.value ? "selected stars" : "100 weirdest stars"}. This asks SIMBAD over the network.`,
    button: "Crossmatch",
    action: crossmatch,
  };
  return [
    {
      title: "Continuum slope",
      text: "A straight line fitted with the L1 norm.",
      button: "Measure slope",
      action: () => measure({ kind: "slope" }),
    },
    {
      title: "Ca II triplet",
      text: "Equivalent widths of its lines, with errors.",
      button: "Measure Ca II",
      action: () => measure({ kind: "calcium" }),
    },
    {
      title: "Any line",
      text: "The equivalent width in a window that you drag.",
      button: "Choose a window",
      action: chooseWindow,
    },
    {
      title: "Map quality",
      text: "How well the map keeps each star’s true neighbors.",
      button: "Measure the map",
      action: () => measure({ kind: "map", map: shownMap.value }),
    },
    ...(atlas.value.simulated ? [] : [simbad]),
  ];
}

export function Measure() {
  const { owner } = atlas.value;
  return (
    <>
      <section class="pane grow" aria-label="New columns">
        <header class="bar">
          <h2>New columns</h2>
          <small class="clip">
            {owner ? "To color, cut and histogram by." : "Only the atlas’s owner can add columns."}
          </small>
        </header>
        <div class="stage">
          <div class="fill list">
            {tools().map(({ title, text, button, action }) => (
              <div key={title} class="tool">
                <div class="grow">
                  <b>{title}</b>
                  <p class="muted">{text}</p>
                </div>
                <ActionButton action={action} disabled={!owner}>
                  {button}
                </ActionButton>
              </div>
            ))}
          </div>
        </div>
      </section>
      <MutualRanks />
    </>
  );
}
