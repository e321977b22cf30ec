import { LayoutGrid, SearchX } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "../controls/Buttons";
import { columnOptions, Select } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { Pager } from "../controls/Pager";
import { useKeys } from "../controls/useKeys";
import type { Row } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { StarView } from "../star/StarView";
import { loadAtlas } from "../state/atlas";
import { groupPools, poolSeries } from "../state/groups";
import { INTERESTING, labelOf, NOT_INTERESTING, ownLabels, saveLabel } from "../state/labels";
import { attempt } from "../state/notices";
import { adjust, changeIn, view } from "../state/store";
import { Gallery } from "./Gallery";

const PAGE = 100;
const GALLERY_PAGE = 20;

function QueueItem({ row, current, onClick }: { row: Row; current: boolean; onClick: () => void }) {
  const ref = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (current) ref.current?.scrollIntoView({ block: "nearest" });
  }, [current]);
  const { label } = labelOf(row);
  return (
    <button ref={ref} type="button" class="item" aria-current={current} title={label} onClick={onClick}>
      <small class="rank">{row.rank}</small>
      <span class="grow clip">{row.source_id}</span>
      {label && <i class={`dot ${label === NOT_INTERESTING ? "dull" : ""}`} role="img" aria-label={label} />}
    </button>
  );
}

function QueueChoice() {
  const { pool, by } = view.value.review;
  return (
    <>
      <Select
        label="Stars to review"
        value={pool}
        other="All stars"
        options={[["all", "All stars"], ["selection", "Selection"], ...groupPools.value]}
        onChange={(next) => changeIn("review", { pool: next, position: 0 })}
      />
      <Select<string | null>
        label="Order"
        value={by}
        options={[[null, "Learned from labels"], ...columnOptions(true)]}
        onChange={(next) => changeIn("review", { by: next, position: 0 })}
      />
    </>
  );
}

/** Step through a ranking, or see it as a gallery. */
export function Review() {
  const { pool, by, position, gallery } = view.value.review;
  const offset = position - (position % PAGE);
  const cut = poolSeries(pool)?.cut ?? "";
  const answer = useAnswer("queue", {
    where: cut,
    by,
    offset,
    limit: PAGE,
    labels: by === null ? ownLabels.value : {},
  });
  const total = answer.value?.total ?? 0;
  const rows = answer.question?.offset === offset ? (answer.value?.rows ?? []) : [];
  const moveTo = (next: number) => changeIn("review", { position: Math.max(Math.min(next, total - 1), 0) }, "review");

  // The learned order changes with each label. The open star stays until the user moves on, so that a note can follow.
  const place = JSON.stringify([cut, by, position]);
  const opened = useRef("");
  useLayoutEffect(() => {
    if (answer.busy || opened.current === place) return;
    if (total && position >= total) return adjust({ review: { ...view.value.review, position: 0 } });
    opened.current = place;
    adjust({ star: rows[position - offset]?.source_id ?? null });
  });
  const id = view.value.star;
  const moved = rows[position - offset]?.source_id !== id;
  const next = () => {
    opened.current = "";
    moveTo(by === null && moved ? 0 : position + 1);
  };
  const judge = (label: string) => {
    if (id === null || opened.current !== place) return;
    if (by !== null) next();
    attempt(async () => {
      await saveLabel(id, { label });
      if (by !== null) return;
      await loadAtlas(); // So that the queue is asked for again before its head is opened.
      opened.current = "";
      moveTo(0);
    });
  };
  const previous = () => moveTo(position - 1);
  useKeys({
    j: next,
    arrowdown: next,
    arrowright: next,
    k: previous,
    arrowup: previous,
    arrowleft: previous,
    i: () => judge(INTERESTING),
    x: () => judge(NOT_INTERESTING),
    t: () => document.getElementById("star-label")?.focus(),
    n: () => document.getElementById("star-note")?.focus(),
    g: () => changeIn("review", { gallery: !gallery }),
  });

  const size = gallery ? GALLERY_PAGE : 1;
  const start = position - (position % size);
  const open = (at: number) => {
    opened.current = "";
    changeIn("review", { position: at, gallery: false });
  };
  return (
    <>
      <nav class="pane queue" aria-label="Queue">
        <header class="fields">
          <QueueChoice />
        </header>
        <div class="stage">
          <div class="fill list">
            {rows.map((row, index) => (
              <QueueItem
                key={row.source_id}
                row={row}
                current={row.source_id === id}
                onClick={() => open(offset + index)}
              />
            ))}
          </div>
          <Status of={[answer]} />
        </div>
        <footer class="bar spread">
          <Pager offset={start} size={size} total={total} onChange={moveTo} />
          <IconButton
            icon={LayoutGrid}
            title="Gallery (G)"
            pressed={gallery}
            onClick={() => changeIn("review", { gallery: !gallery })}
          />
        </footer>
        <small class="hint">
          <kbd>↓</kbd> next <kbd>I</kbd> interesting <kbd>X</kbd> not
        </small>
      </nav>
      {answer.value && !total && (
        <Empty icon={SearchX} title="Nothing to review">
          There is no star in this set.
        </Empty>
      )}
      {total > 0 && gallery && (
        <Gallery rows={rows.slice(start - offset, start - offset + size)} onOpen={(index) => open(start + index)} />
      )}
      {total > 0 && !gallery && id !== null && <StarView id={id} />}
    </>
  );
}
