import { CircleHelp, Hand, Lasso, Link, Moon, Redo2, Search, SquareDashed, Sun, Undo2, ZoomIn } from "lucide-preact";
import { IconButton, Segments } from "./controls/Buttons";
import { Form } from "./controls/Fields";
import { Copyable } from "./controls/Messages";
import { stars } from "./controls/numbers";
import { Popover } from "./controls/Popover";
import { inOrder } from "./review/keys";
import { ask } from "./server/client";
import { atlas } from "./state/atlas";
import { attempt } from "./state/notices";
import { adjust, currentFragment, future, past, redo, showStar, undo, view } from "./state/store";
import { dark, toggleTheme } from "./state/theme";
import type { Tool } from "./state/view";
import { ownWork } from "./state/visitor";

const TOOLS = [
  { value: "pan" as Tool, text: "Pan", icon: Hand, title: "Drag to pan, scroll to zoom (P)" },
  { value: "zoom" as Tool, text: "Zoom", icon: ZoomIn, title: "Drag a box to zoom to it (Z)" },
  { value: "lasso" as Tool, text: "Lasso", icon: Lasso, title: "Draw around stars to select them (L)" },
  { value: "box" as Tool, text: "Box", icon: SquareDashed, title: "Drag a box to select its stars (B)" },
];

const KEYS = [
  ["P Z L B", "Pan, zoom, lasso, box"],
  ["/", "Find a star"],
  ["C", "Type a cut"],
  ["Esc", "Clear the selection"],
  ["F", "Fill the window with the tabs"],
  ["Ctrl Z", "Undo; with Shift, redo"],
  ["↓ ↑", "Review: next and previous star"],
  ["I X", "Review: interesting, or not"],
  ["T N", "Type a star’s class, or a note"],
  ["G", "Review: gallery"],
];

/** Each works on this atlas. */
function exampleCuts(): string[] {
  const { example_cut, ranking, groups, user_columns: own } = atlas.value;
  return [
    example_cut,
    ...(ranking === "oddness" ? ["verdict = 'real feature' AND feature_kind = 'emission' AND defects IS NULL"] : []),
    `${ranking}_rank BETWEEN 1 AND 99 AND ${own.label} IS NULL`,
    `${own.star_class} IN ('Mira', 'S star') OR ${own.note} LIKE '%Li%'`,
    ...groups.slice(0, 1).map(({ name }) => `NOT in_group('${name.replaceAll("'", "''")}')`),
  ];
}

function Help() {
  return (
    <>
      <dl class="values">
        {KEYS.map(([keys, text]) => (
          <div key={keys}>
            <dt>{text}</dt>
            <dd>
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      <h4>Cuts</h4>
      <pre class="code">{exampleCuts().join("\n")}</pre>
      <small>{atlas.value.credit}</small>
    </>
  );
}

function ViewLink() {
  const fragment = currentFragment();
  const { groups, labels } = ownWork.value;
  const withWork = groups.length > 0 || Object.keys(labels).length > 0;
  if (withWork) fragment.set("work", JSON.stringify(ownWork.value));
  return (
    <>
      <small>
        It restores the panels, the selection and the open star
        {withWork && ", and carries your groups, labels and notes"}.
      </small>
      <Copyable label="Link" text={`${location.origin}${location.pathname}#${fragment}`} />
    </>
  );
}

function StarSearch() {
  const find = async (text: string, form: HTMLFormElement) => {
    const { source_id, problem } = await ask("find", { source_id: text });
    if (source_id === null) throw new Error(String(problem));
    showStar(source_id);
    if (new FormData(form).get("id")?.toString().trim() !== text) return; // Another is being typed.
    form.reset();
    form.querySelector("input")?.blur();
  };
  const submit = (text: string, form: HTMLFormElement) => {
    form.querySelector("input")?.select(); // So that the next id takes its place.
    if (text) attempt(() => find(text, form));
  };
  return (
    <Form class="search" onSubmit={(field, form) => submit(field("id"), form)}>
      <Search />
      <input
        id="search"
        name="id"
        type="search"
        aria-label="Find a star by id"
        placeholder="Find a star by id or name"
        autocomplete="off"
      />
    </Form>
  );
}

export function Header() {
  const { name, survey, simulated, owner } = atlas.value;
  return (
    <header class="top">
      <div class="row identity">
        <img src="icon.svg" alt="oddstar" width={26} height={26} />
        <h1 class="clip">{name}</h1>
        <small class="clip">
          {stars(atlas.value.stars)}
          {survey && ` · ${survey}`}
        </small>
        {simulated && (
          <span class="badge simulated" title="These are not real stars">
            Simulated
          </span>
        )}
        {!owner && (
          <span class="badge" title="Your groups and labels stay in this browser, and in the links that you copy">
            Read-only
          </span>
        )}
      </div>
      <Segments label="Mouse tool" value={view.value.tool} options={TOOLS} onChange={(tool) => adjust({ tool })} />
      <div class="row actions">
        <StarSearch />
        <IconButton icon={Undo2} title="Undo" disabled={!past.value.length} onClick={inOrder(undo)} />
        <IconButton icon={Redo2} title="Redo" disabled={!future.value.length} onClick={inOrder(redo)} />
        <Popover title="Link to this view" icon={Link}>
          {() => <ViewLink />}
        </Popover>
        <IconButton
          icon={dark.value ? Sun : Moon}
          title={dark.value ? "Light theme" : "Dark theme"}
          onClick={toggleTheme}
        />
        <Popover title="Keys and cuts" icon={CircleHelp}>
          {() => <Help />}
        </Popover>
      </div>
    </header>
  );
}
