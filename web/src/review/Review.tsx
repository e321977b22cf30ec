import { CircleCheck, LayoutGrid, SearchX } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { columnOptions, Select } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { stars } from "../controls/numbers";
import { Pager } from "../controls/Pager";
import { useKeys } from "../controls/useKeys";
import type { Headline } from "../server/api";
import { foresee } from "../server/useAnswer";
import { HeadlineText, useHeadlines } from "../star/Headline";
import { StarView } from "../star/StarView";
import { groupPools } from "../state/groups";
import { changeIn, view, where } from "../state/store";
import type { Pool } from "../state/view";
import { ErrandBar } from "./ErrandBar";
import { Gallery } from "./Gallery";
import { caughtUp, draft, inOrder, judge, moveTo, step, type, waiting } from "./keys";
import { LabelBar } from "./LabelBar";
import { labelOf, onScreen, useLabels } from "./labels";
import { current, failure, followQueue, GALLERY_PAGE, listed, loading, queueCut, retry, startAgain } from "./queue";

const PAGE = 100;
const FORESEEN = 4;
const DOTS = { interesting: "", "not interesting": "dull", "": "classed" };

const open = (position: number) => changeIn("review", { position, gallery: false });
const toggleGallery = () => changeIn("review", { gallery: !view.value.review.gallery });

interface ItemProps {
  id: string;
  position: number;
  isCurrent: boolean;
  headline?: Headline;
}

function QueueItem({ id, position, isCurrent, headline }: ItemProps) {
  const ref = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (isCurrent) ref.current?.scrollIntoView({ block: "nearest" });
  }, [isCurrent]);
  const { thumb, star_class } = labelOf(id);
  const label = [thumb, star_class].filter(Boolean).join(", ");
  return (
    <button ref={ref} type="button" class="item" aria-current={isCurrent} title={label} onClick={() => open(position)}>
      <small class="rank">{position + 1}</small>
      <span class="grow">
        <span class="clip">{id}</span>
        <HeadlineText of={headline} />
      </span>
      {label && <i class={`dot ${DOTS[thumb]}`} role="img" aria-label={label} />}
    </button>
  );
}

function QueueList() {
  const { pool, by, position, gallery, errand } = view.value.review;
  const { ids = [], total = 0 } = listed.value ?? {};
  const place = Math.max(Math.min(position, total - 1), 0);
  const offset = place - (place % PAGE);
  const size = gallery ? GALLERY_PAGE : 1;
  useLabels(ids.slice(offset, offset + 2 * PAGE));
  const shown = ids.slice(offset, offset + PAGE);
  const headlineOf = useHeadlines(shown);
  const sets: [Pool, string][] = where.value
    ? [
        ["all", "All stars"],
        ["selection", "Selection"],
      ]
    : [[pool === "all" ? pool : "selection", "All stars"]];
  const busy = loading.value || waiting.value.length > 0;
  return (
    <nav class="pane queue" aria-label="Queue">
      <header class="fields">
        <Select
          label="Stars to review"
          value={errand ? "" : pool}
          other={errand?.title ?? "Choose"}
          options={[...sets, ...groupPools.value]}
          onChange={(next) => changeIn("review", { pool: next, position: 0, errand: undefined })}
        />
        <Select<string | null>
          label="Order"
          value={by}
          options={[[null, "Learned from labels"], ...columnOptions(true)]}
          onChange={(next) => changeIn("review", { by: next, position: 0 })}
        />
      </header>
      <div class="stage">
        <div class="fill list">
          {shown.map((id, index) => (
            <QueueItem
              key={id}
              id={id}
              position={offset + index}
              isCurrent={offset + index === position}
              headline={headlineOf(id)}
            />
          ))}
        </div>
        <Status of={[{ busy, error: current.value === null ? failure.value : undefined, retry }]} />
      </div>
      <footer class="bar spread">
        <Pager offset={place - (place % size)} size={size} total={total} onChange={moveTo} />
        <IconButton icon={LayoutGrid} title="Gallery (G)" pressed={gallery} onClick={toggleGallery} />
      </footer>
    </nav>
  );
}

/** Why no star is open, unless the queue is only loading. */
function NoStar() {
  const list = listed.value;
  if (queueCut.value === undefined) {
    return (
      <Empty icon={SearchX} title="That group has been deleted">
        Choose other stars to review.
      </Empty>
    );
  }
  if (!list || list.ids.length < list.total) return null;
  return (
    <Empty icon={list.total ? CircleCheck : SearchX} title={list.total ? "End of the queue" : "Nothing to review"}>
      {list.total ? `It had ${stars(list.total)}.` : "This set has no star to list."}{" "}
      <button type="button" class="button plain" onClick={startAgain}>
        List it again
      </button>
    </Empty>
  );
}

/** Step through a ranking, or see it as a gallery. */
export function Review() {
  const { position, gallery, errand } = view.value.review;
  const [ids, id] = [listed.value?.ids ?? [], current.value];
  useLayoutEffect(followQueue, []);
  const coming = gallery ? [] : ids.slice(position + 1, position + 1 + FORESEEN);
  useEffect(() => {
    for (const source_id of coming) foresee("star", { source_id });
  }, [coming.join()]);
  const [next, previous] = [() => step(1), () => step(-1)];
  useKeys({
    j: next,
    arrowdown: next,
    arrowright: next,
    k: previous,
    arrowup: previous,
    arrowleft: previous,
    i: (event) => judge("interesting", event),
    x: (event) => judge("not interesting", event),
    g: inOrder(toggleGallery),
  });
  const start = position - (position % GALLERY_PAGE);
  const labeled = caughtUp.value ? id : null;
  const ended = caughtUp.value && id === null;
  return (
    <>
      <QueueList />
      <div class="pane grow">
        {errand && <ErrandBar errand={errand} ended={ended} />}
        <div class={`columns ${gallery || onScreen.value?.id === id ? "" : "stale"}`}>
          {id === null && <NoStar />}
          {id !== null && !gallery && <StarView id={id} />}
          {id !== null && gallery && (
            <Gallery ids={ids.slice(start, start + GALLERY_PAGE)} start={start} current={id} onOpen={open} />
          )}
        </div>
        <LabelBar
          id={labeled}
          label={labeled === null ? draft.value : labelOf(labeled)}
          onChange={type}
          disabled={ended}
          thumbs={!errand?.starClass}
        >
          <small class="hint">
            <kbd>I</kbd> {errand ? "yes" : "interesting"} <kbd>X</kbd> {errand ? "no" : "not"} <kbd>↓</kbd> next
          </small>
        </LabelBar>
      </div>
    </>
  );
}
