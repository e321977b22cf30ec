import { Problem } from "../controls/Messages";
import { stars } from "../controls/numbers";
import { TokenField } from "../controls/TokenField";
import { trouble } from "../server/client";
import { loadAtlas } from "../state/atlas";
import { attempt } from "../state/notices";
import { discardUnsaved, refusal, unsaved } from "./saving";

/** Stays on screen for as long as the server is away or refuses a label. */
export function Unsaved() {
  const count = unsaved.value.length;
  const reason = trouble.value?.text ?? (count > 0 && refusal.value);
  if (!reason) return null;
  return (
    <div class="notice standing">
      <Problem>
        {reason +
          (count ? ` The labels of ${stars(count)} are not saved yet. This browser keeps them, and tries again.` : "")}
      </Problem>
      {trouble.value?.needsToken && <TokenField onTaken={() => attempt(loadAtlas)} />}
      {!trouble.value && (
        <button type="button" class="button danger" onClick={discardUnsaved}>
          Discard them
        </button>
      )}
    </div>
  );
}
