import { Download, Send } from "lucide-preact";
import { ActionButton } from "../controls/Buttons";
import { Downloads } from "../controls/Downloads";
import { Copyable, Problem } from "../controls/Messages";
import { Popover } from "../controls/Popover";
import { ask } from "../server/client";
import { useAnswer } from "../server/useAnswer";
import { atlas } from "../state/atlas";
import { notify } from "../state/notices";
import { where } from "../state/store";

async function sendBySamp(): Promise<void> {
  notify((await ask("samp", { where: where.value })).message);
}

function Exports({ close }: { close: () => void }) {
  const python = useAnswer("python", { where: where.value });
  return (
    <>
      <small>Every column, and the cut that made the selection.</small>
      <Downloads path="exports/stars" question={{ where: where.value }} name="selection" onDone={close} />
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
