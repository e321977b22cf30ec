import { Download, FileText, Send } from "lucide-preact";
import { useState } from "preact/hooks";
import { ActionButton, Segments } from "../controls/Buttons";
import { Downloads } from "../controls/Downloads";
import { Copyable, Problem } from "../controls/Messages";
import { Popover } from "../controls/Popover";
import { ask, download } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { atlas } from "../state/atlas";
import { notify } from "../state/notices";
import { view, where } from "../state/store";

async function sendBySamp(): Promise<void> {
  notify((await ask("samp", { where: where.value })).message);
}

export function saveReport(): Promise<void> {
  const { table, unit } = view.value;
  return download("figures/report", { where: where.value, by: table.by, unit }, "report.html");
}

function Code() {
  const [ofAtlas, setOfAtlas] = useState(false);
  const python = useAnswer("python", { where: where.value });
  const recipe = useAnswer("recipe", ofAtlas ? {} : null);
  const options = [
    { value: false, text: "The selection in Python" },
    { value: true, text: "The atlas’s recipe", title: "The commands that make the atlas and its columns again" },
  ];
  return (
    <>
      {atlas.value.owner ? (
        <Segments label="Code" value={ofAtlas} options={options} onChange={setOfAtlas} />
      ) : (
        <h4>{options[0].text}</h4>
      )}
      <Copyable
        label={ofAtlas ? "Recipe" : "Python"}
        text={(ofAtlas ? recipe.value?.script : python.value?.code) ?? ""}
      />
      <Problem>{(ofAtlas ? recipe : python).error}</Problem>
      <div class="progress" aria-busy={python.busy || recipe.busy} />
    </>
  );
}

function Exports({ close }: { close: () => void }) {
  return (
    <>
      <small>Every column, and the cut that made the selection.</small>
      <Downloads path="exports/stars" question={{ where: where.value }} name="selection" onDone={close} />
      {atlas.value.owner && (
        <ActionButton
          title="Table, map, audit, spectra and methods on one page, without your notes"
          action={() => saveReport().then(close)}
        >
          <FileText /> Report for co-authors
        </ActionButton>
      )}
      {atlas.value.owner && (
        <ActionButton action={() => sendBySamp().then(close)}>
          <Send /> Send to TOPCAT or Aladin
        </ActionButton>
      )}
      <Code />
    </>
  );
}

export function ExportMenu() {
  return (
    <Popover title="Export the selection" text="Export" icon={Download}>
      {(close) => <Exports close={close} />}
    </Popover>
  );
}
