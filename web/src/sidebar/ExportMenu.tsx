import { Download, FileText, Send } from "lucide-preact";
import { ActionButton } from "../controls/Buttons";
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

function saveReport(): Promise<void> {
  const { table, unit } = view.value;
  return download("figures/report", { where: where.value, by: table.by, unit }, "report.html");
}

function Exports({ close }: { close: () => void }) {
  const python = useAnswer("python", { where: where.value });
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
      <h4>The same selection in Python</h4>
      <Copyable label="Python" text={python.value?.code ?? ""} />
      <Problem>{python.error}</Problem>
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
