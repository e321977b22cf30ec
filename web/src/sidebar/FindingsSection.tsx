import { Problem } from "../controls/Messages";
import { count } from "../controls/numbers";
import type { Found } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { reworded } from "../spectra/units";
import { verdictClass } from "../star/Headline";
import { select, where } from "../state/store";

function Finding({ found: { description, cut, size }, dot }: { found: Found; dot: string }) {
  const title = reworded(description);
  return (
    <button
      type="button"
      class="item finding"
      title={cut}
      aria-current={cut === where.value}
      onClick={() => select({ cut, title })}
    >
      <i class={`dot ${dot}`} />
      <span class="grow clip">{title}</span>
      <small>{count(size)}</small>
    </button>
  );
}

/** What the build found, each a click from being the selection. */
export function FindingsSection() {
  const { value, busy, error } = useAnswer("findings", {});
  return (
    <section aria-label="Verdicts" aria-busy={busy}>
      <h2>Verdicts</h2>
      <Problem>{error}</Problem>
      {value?.verdicts.length === 0 && <p class="muted">Building this atlas again adds oddness and verdicts.</p>}
      <div>
        {value?.verdicts.map((one) => (
          <Finding key={one.cut} found={one} dot={verdictClass(one.description)} />
        ))}
        {Boolean(value?.lines.length) && <h4 class="within">Real features and rare classes</h4>}
        {value?.lines.map((one) => (
          <Finding key={one.cut} found={one} dot={verdictClass("real")} />
        ))}
      </div>
    </section>
  );
}
