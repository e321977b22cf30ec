import { ActionButton } from "../controls/Buttons";
import { Status } from "../controls/Messages";
import type { MeasurementKind, Question } from "../server/api";
import { ask } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { measure } from "../spectra/MeasureWindow";
import { setMeasuring } from "../spectra/measuring";
import { atlas, loadAtlas } from "../state/atlas";
import { notify } from "../state/notices";
import { change, shownMap, view, where } from "../state/store";
import { MutualRanks } from "./MutualRanks";
import { SavedMeasurements } from "./SavedMeasurements";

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

function tools(kinds: MeasurementKind[]) {
  const simbad = {
    title: "SIMBAD names and types",
    text: `For the ${where.value ? "selected stars" : "100 oddest stars"}. This asks SIMBAD over the network.`,
    button: "Crossmatch",
    action: crossmatch,
  };
  return [
    ...kinds.map(({ kind, title, summary, button }) => ({
      title,
      text: summary,
      button,
      // The kinds that depend on no map ignore it.
      action: () => measure({ kind, map: shownMap.value } as Question<"measurements">),
    })),
    {
      title: "Any line",
      text: "The equivalent width in a window that you drag.",
      button: "Choose a window",
      action: chooseWindow,
    },
    ...(atlas.value.simulated ? [] : [simbad]),
  ];
}

export function Measure() {
  const { owner } = atlas.value;
  const answer = useAnswer("measurement-list", {});
  const { kinds = [], saved = [] } = answer.value ?? {};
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
            {tools(kinds).map(({ title, text, button, action }) => (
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
            {saved.length > 0 && <h4>Measured</h4>}
            <SavedMeasurements saved={saved} />
          </div>
          <Status of={[answer]} />
        </div>
      </section>
      <MutualRanks />
    </>
  );
}
