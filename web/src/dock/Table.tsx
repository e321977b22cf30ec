import { signal } from "@preact/signals";
import { ArrowDown, ArrowUp, Columns3, SearchX } from "lucide-preact";
import { useCallback } from "preact/hooks";
import { Check, columnOptions } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { alignedText } from "../controls/numbers";
import { Pager } from "../controls/Pager";
import { Popover } from "../controls/Popover";
import { ownLabels } from "../review/labels";
import type { Row } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { atlas, columnNamed } from "../state/atlas";
import { changeIn, showStar, view, where } from "../state/store";

const PAGE = 100;
const alignment = (name: string) => (columnNamed(name)?.numeric ? "end" : "");

/** Where the user is in the table, which outlasts a visit to another tab. */
const page = signal({ order: "", offset: 0 });
let scrolled = { place: "", top: 0, left: 0 };

/** A row with a visitor's own label in place of the atlas's. */
function withOwnLabel(row: Row): Row {
  if (!Object.hasOwn(ownLabels.value, row.source_id)) return row;
  const own = ownLabels.value[row.source_id];
  const fields = Object.entries({ ...own, label: own.thumb || own.star_class });
  return {
    ...row,
    ...Object.fromEntries(fields.map(([field, text]) => [atlas.value.user_columns[field], text || null])),
  };
}

function Heading({ name }: { name: string }) {
  const { by, descending } = view.value.table;
  const sort = () => changeIn("table", { by: name, descending: name !== by || !descending });
  return (
    <th class={alignment(name)} aria-sort={name === by ? (descending ? "descending" : "ascending") : undefined}>
      <button type="button" onClick={sort}>
        {name} <small>{columnNamed(name)?.unit}</small>
        {name === by && (descending ? <ArrowDown /> : <ArrowUp />)}
      </button>
    </th>
  );
}

function Rows({ rows, columns }: { rows: Row[]; columns: string[] }) {
  const labeled = rows.map(withOwnLabel);
  const texts = columns.map((name) => alignedText(labeled.map((row) => row[name])));
  return (
    <tbody>
      {labeled.map((row) => (
        <tr
          key={row.source_id}
          aria-current={row.source_id === view.value.star}
          onClick={() => showStar(row.source_id)}
        >
          <td class="end muted">{row.rank}</td>
          <td>
            <button type="button" class="link">
              {row.source_id}
            </button>
          </td>
          {columns.map((name, index) => (
            <td key={name} class={alignment(name)}>
              {texts[index](row[name])}
            </td>
          ))}
        </tr>
      ))}
    </tbody>
  );
}

function ColumnChoice() {
  const { columns } = view.value.table;
  const toggle = (name: string, on: boolean) =>
    changeIn("table", { columns: on ? [...columns, name] : columns.filter((other) => other !== name) });
  return (
    <div class="checks">
      {columnOptions().map(([name]) => (
        <Check key={name} checked={columns.includes(name)} onChange={(on) => toggle(name, on)}>
          {name}
        </Check>
      ))}
    </div>
  );
}

/** The selection, a page at a time. The server sorts, so its size does not matter. */
export function Table() {
  const { by, descending, columns } = view.value.table;
  const order = JSON.stringify([where.value, by, descending]);
  const offset = page.value.order === order ? page.value.offset : 0;
  const answer = useAnswer("table", {
    where: where.value,
    by,
    descending,
    columns: columns.filter(columnNamed),
    offset,
    limit: PAGE,
  });
  const { value, question } = answer;
  const place = JSON.stringify([question?.where, question?.by, question?.descending, question?.offset]);
  const restore = useCallback(
    (rows: HTMLElement | null) => {
      if (!rows) return;
      rows.scrollTo(scrolled.left, scrolled.place === place ? scrolled.top : 0);
      return () => {
        scrolled = { place, top: rows.scrollTop, left: rows.scrollLeft };
      };
    },
    [place],
  );
  return (
    <div class="pane grow">
      <header class="bar">
        <h2 class="grow">{where.value ? "Selected stars" : "All stars"}</h2>
        <Pager
          offset={offset}
          size={PAGE}
          total={value?.total ?? 0}
          onChange={(next) => {
            page.value = { order, offset: next };
          }}
        />
        <Popover title="Columns" icon={Columns3}>
          {() => <ColumnChoice />}
        </Popover>
      </header>
      <div class="stage">
        {value?.total === 0 && (
          <Empty icon={SearchX} title="No star is selected">
            Remove a step of the selection, or undo.
          </Empty>
        )}
        {value && question && value.total > 0 && (
          <div ref={restore} class="fill scroll">
            <table class="stars">
              <thead>
                <tr>
                  <th class="end">#</th>
                  {["source_id", ...question.columns].map((name) => (
                    <Heading key={name} name={name} />
                  ))}
                </tr>
              </thead>
              <Rows rows={value.rows} columns={question.columns} />
            </table>
          </div>
        )}
        <Status of={[answer]} />
      </div>
    </div>
  );
}
