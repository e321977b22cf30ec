import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/plots.css";
import "./styles/lists.css";
import "./styles/learning.css";
import { render } from "preact";
import { App, Failure } from "./App";
import { followKeys } from "./review/keys";
import { followUnsaved } from "./review/saving";
import { send } from "./server/client";
import { atlas, followAtlas, loadAtlas } from "./state/atlas";
import { attempt } from "./state/notices";
import { startView, where } from "./state/store";
import { theme } from "./state/theme";
import { adoptLinkedWork, followOwnWork } from "./state/visitor";

/** Tell the notebook of each selection, in order. */
function reportToNotebook(): void {
  let sent = Promise.resolve();
  where.subscribe((cut) => {
    sent = sent.then(() => attempt(() => send("put", "notebook", { where: cut })));
  });
}

async function start(): Promise<void> {
  // A canvas does not redraw its text when a font arrives.
  await Promise.all([loadAtlas(), document.fonts.load(`11px ${theme.value.font}`, "aσ")]);
  document.title = `${atlas.value.name} · oddstar`;
  followAtlas();
  followOwnWork();
  startView(adoptLinkedWork);
  followKeys();
  if (atlas.value.owner) followUnsaved();
  if (atlas.value.reports_selection) reportToNotebook();
  render(<App />, document.body);
}

start().catch((error: Error) => render(<Failure error={error} />, document.body));
