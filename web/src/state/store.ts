/** The current view, with undo, and its copy in the address bar and the browser's history. */
import { batch, computed, signal } from "@preact/signals";
import { atlas, withPresentNames } from "./atlas";
import { fromFragment, toFragment } from "./links";
import { attempt, notify } from "./notices";
import { joinSteps, type Step, withStep } from "./steps";
import { type Errand, firstView, type Panel, type View } from "./view";

const GESTURE_PAUSE = 700;
const ADDRESS_DELAY = 300;
const UNDO_STEPS = 200;

/** A change to labels or groups that can be taken back. */
export interface Work {
  undo: () => unknown;
  redo: () => unknown;
  /** Changes with one name that follow each other are a single step. */
  name?: string;
}

interface Moment {
  view: View;
  /** What was done between this view and the one next to it, on the side of the present. */
  work?: Work;
}

/** An entry of the browser's history. */
interface Visit {
  view: View;
  /** Its place in that history. */
  serial: number;
  /** How many steps of undo led to it. */
  depth: number;
}

/** Set by `startView` before anything is drawn. */
export const view = signal<View>(undefined as never);
export const past = signal<Moment[]>([]);
export const future = signal<Moment[]>([]);
export const where = computed(() => withPresentNames(joinSteps(view.value.steps)));
/** The map on screen, or null for the atlas's first. */
export const shownMap = computed(() => view.value.panels.find(({ map }) => map)?.map ?? null);

let serial = 0;
let depth = 0;
let gesture = { name: "", time: 0 };
/** How the address has yet to catch up with the view. */
let owed: "pushState" | "replaceState" | null = null;
let addressTimer: number | undefined;

export function currentFragment(): URLSearchParams {
  return toFragment(view.peek(), firstView(atlas.peek()));
}

function writeAddress(): void {
  clearTimeout(addressTimer);
  if (owed === "pushState") serial++;
  history[owed ?? "replaceState"]({ view: view.peek(), serial, depth } satisfies Visit, "", `#${currentFragment()}`);
  owed = null;
}

/** Changing the address costs a browser as much as drawing a panel, so it waits for a gesture to pause. */
function writeAddressSoon(): void {
  owed ??= "replaceState";
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, ADDRESS_DELAY);
}

const lastVisit = (): Visit | null => (history.state?.view ? history.state : null);

function readLink(): View {
  const first = firstView(atlas.peek());
  try {
    return fromFragment(new URLSearchParams(location.hash.slice(1)), first);
  } catch {
    notify("This link is incomplete, so it shows the first view. Ask for the whole link.", true);
    return first;
  }
}

function moveTo(next: View, work?: Work): void {
  depth++;
  batch(() => {
    past.value = [...past.value.slice(-UNDO_STEPS), { view: view.value, work }];
    future.value = [];
    view.value = next;
  });
}

/** One step of undo (-1) or redo (1). With `withWork` false, labels and groups stay as they are. */
function travel(way: number, withWork: boolean): boolean {
  const [from, to] = way < 0 ? [past, future] : [future, past];
  const next = from.value.at(-1);
  if (!next) return false;
  const work = withWork ? next.work : undefined;
  depth += way;
  gesture.name = "";
  batch(() => {
    from.value = from.value.slice(0, -1);
    to.value = [...to.value, { view: view.value, work }];
    view.value = next.view;
    if (work) attempt(async () => (way < 0 ? work.undo() : work.redo()));
  });
  return true;
}

/** Back goes to an earlier view and Forward to a later one, also if undo has passed the one that was there. */
function revisit(visit: Visit): void {
  const way = visit.serial < serial ? -1 : 1;
  const ahead = () => (visit.depth - depth) * way > 0;
  serial = visit.serial;
  while (travel(way, false) && ahead());
  if (!ahead()) return;
  (way < 0 ? past : future).value = [{ view: visit.view }]; // It is from before a reload.
  travel(way, false);
  depth = visit.depth;
}

export function startView(onLink: () => void): void {
  onLink();
  const first = lastVisit() ?? { view: readLink(), serial, depth };
  ({ serial, depth } = first);
  view.value = first.view;
  writeAddress();
  addEventListener("beforeunload", () => owed && writeAddress());
  addEventListener("popstate", () => {
    const visit = lastVisit();
    owed = null;
    onLink();
    batch(() => (visit ? revisit(visit) : moveTo(readLink())));
    if (!visit) serial++;
    writeAddress();
  });
}

/** Change the view as one step of undo. Changes in quick succession with one `name` are a single step. */
export function change(part: Partial<View>, name = ""): void {
  const continued = name !== "" && gesture.name === name && Date.now() - gesture.time < GESTURE_PAUSE;
  gesture = { name, time: Date.now() };
  if (continued) view.value = { ...view.value, ...part };
  else {
    if (owed) writeAddress();
    owed = "pushState";
    moveTo({ ...view.value, ...part });
  }
  if (name) writeAddressSoon();
  else writeAddress();
}

/** Change the view in a way that is not worth a step of undo. */
export function adjust(part: Partial<View>): void {
  view.value = { ...view.value, ...part };
  writeAddressSoon();
}

/** Note work that has been done, and any change of the view that goes with it, as one step of undo. */
export function record(work: Work, part: Partial<View> = {}): void {
  const last = past.value.at(-1)?.work;
  gesture.name = "";
  if (work.name && last?.name === work.name && !future.value.length) last.redo = work.redo;
  else moveTo({ ...view.value, ...part }, work);
  writeAddressSoon();
}

export function undo(): void {
  if (travel(-1, true)) writeAddress();
}

export function redo(): void {
  if (travel(1, true)) writeAddress();
}

export function changeIn<K extends "histogram" | "spectra" | "table" | "review" | "compare">(
  key: K,
  part: Partial<View[K]>,
  name = "",
): void {
  change({ [key]: { ...view.value[key], ...part } }, name);
}

export function changePanel(index: number, part: Partial<Panel>, name = ""): void {
  const { panels } = view.value;
  change({ panels: panels.with(index, { ...panels[index], ...part }) }, name);
}

/** Combine a step with the selection in the way that the user has chosen, unless the step says how. */
export function select(step: Omit<Step, "combine"> & Partial<Step>): void {
  change({ steps: withStep(view.value.steps, { combine: view.value.combine, ...step }) });
}

export function showStar(star: string): void {
  change({ star, tab: "star" });
}

export function startErrand(errand: Errand): void {
  change({ tab: "review", review: { ...firstView(atlas.value).review, errand } });
}

/** Color the first panel by a column, and show its histogram. */
export function showColumn(column: string): void {
  const { panels, histogram } = view.value;
  const color = { ...panels[0].color, kind: "column" as const, column, log: false, limits: null };
  change({
    panels: panels.with(0, { ...panels[0], color }),
    histogram: { ...histogram, column, log: false, limits: null },
    tab: "spectra",
  });
}
