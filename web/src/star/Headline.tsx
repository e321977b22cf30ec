import type { Headline } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { reworded } from "../spectra/units";

export const verdictClass = (verdict: string) => `verdict ${verdict.split(" ")[0]}`;

export function useHeadlines(ids: string[]): (id: string) => Headline | undefined {
  const { value } = useAnswer("headlines", ids.length ? { ids } : null);
  return (id) => value?.find(({ source_id }) => source_id === id);
}

/** A star's feature or else its verdict, in the verdict's color. */
export function HeadlineText({ of }: { of?: Headline }) {
  if (!of) return null;
  const [{ verdict }, detail] = [of, reworded(of.detail)];
  const words = verdict === "real feature" ? detail || verdict : [verdict, detail].filter(Boolean).join(": ");
  return (
    <small class={`headline clip ${verdictClass(verdict)}`} title={words}>
      {words}
    </small>
  );
}
