import { useLayoutEffect, useRef } from "preact/hooks";
import { Status } from "../controls/Messages";
import { Legend } from "../plots/Legend";
import type { Tile } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { Sketch } from "../spectra/Sketch";
import { HeadlineText, useHeadlines } from "../star/Headline";
import { theme } from "../state/theme";
import { labelOf, useOnScreen } from "./labels";

interface Props {
  ids: string[];
  /** The first one's place in the queue. */
  start: number;
  current: string;
  onOpen: (position: number) => void;
}

/** A star over the median of its neighbors. It keeps its room while that is on its way. */
export function StarSketch({ of }: { of?: Tile }) {
  const { ink, accent } = theme.value;
  const curves = of && [
    { color: accent, values: of.median },
    { color: ink, values: of.flux },
  ];
  return <Sketch curves={curves ?? []} />;
}

export function Gallery({ ids, start, current, onOpen }: Props) {
  const answer = useAnswer("gallery", { ids });
  const headlineOf = useHeadlines(ids);
  const tiles = useRef<HTMLDivElement>(null);
  useLayoutEffect(
    () => tiles.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" }),
    [current],
  );
  useOnScreen(current, Boolean(answer.value?.some(({ source_id }) => source_id === current)), Boolean(answer.error));
  const { ink, accent } = theme.value;
  return (
    <section class="pane grow" aria-label="Gallery">
      <header class="bar">
        <h2 class="grow">Gallery</h2>
        <Legend
          keys={[
            { name: "Star", color: ink },
            { name: "Median of its neighbors", color: accent },
          ]}
        />
      </header>
      <div class="stage">
        <div ref={tiles} class="fill tiles">
          {ids.map((id, index) => {
            const spectra = answer.value?.find(({ source_id }) => source_id === id);
            const { thumb, star_class } = labelOf(id);
            const label = [thumb, star_class].filter(Boolean).join(", ");
            return (
              <button
                key={id}
                type="button"
                class="tile"
                aria-current={id === current}
                onClick={() => onOpen(start + index)}
              >
                <span class="row">
                  <b>{start + index + 1}</b>
                  <small class="grow clip">{id}</small>
                  {label && <span class="badge clip">{label}</span>}
                </span>
                <StarSketch of={spectra} />
                <HeadlineText of={headlineOf(id)} />
              </button>
            );
          })}
        </div>
        <Status of={[answer]} />
      </div>
    </section>
  );
}
