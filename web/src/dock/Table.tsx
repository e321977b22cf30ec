import { ArrowDown, ArrowUp, Columns3, SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { Check, columnOptions } from "../controls/Fields";
import { Empty, Status } from "../controls/Messages";
import { alignedText } from "../controls/numbers";
import { Pager } from "../controls/Pager";
import { Popover } from "../controls/Popover";
import type { Row } from "../server/api";
import { useAnswer } from "../server/useAnswer";
import { columnNamed } from "../state/atlas";
import { ownLabels } from "../state/labels";
import { changeIn, showStar, view, where } from "../state/store";

const PAGE = 100;
const alignment = (name: string) => (columnNamed(name)?.numeric ? "end" : "");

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
  const labeled = rows.map((row): Row => ({ ...row, ...ownLabels.value[row.source_id] }));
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
  const [page, setPage] = useState({ order, offset: 0 });
  const offset = page.order === order ? page.offset : 0;
  const answer = useAnswer("table", {
    where: where.value,
    by,
    descending,
    columns: columns.filter(columnNamed),
    offset,
    limit: PAGE,
  });
  const { value, question } = answer;
  return (
    <div class="pane grow">
      <header class="bar">
        <h2 class="grow">{where.value ? "Selected stars" : "All stars"}</h2>
        <Pager
          offset={offset}
          size={PAGE}
          total={value?.total ?? 0}
          onChange={(next) => setPage({ order, offset: next })}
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
          <div key={question.offset} class="fill scroll">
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
