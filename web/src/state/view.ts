/** Everything that the user has chosen, as one serializable object. */
import type { Description, Preset, Range, ScatterFigure, Coloring as Shading, StarFigure } from "../server/api";
import type { Combine, Step } from "./steps";

export type Tool = "pan" | "zoom" | "lasso" | "box";
export type Tab = "review" | "star" | "table" | "spectra" | "compare" | FindingTab | MeasuringTab;
type FindingTab = "alike" | "families" | "groups";
type MeasuringTab = "measure" | "classify" | "estimate" | "audit";
export type ColorMap = NonNullable<ScatterFigure["map"]>;
export type Unit = NonNullable<StarFigure["unit"]>;
export type Coloring = Required<Shading> & { map: ColorMap };

/** Values at the left and right, and at the bottom and top; log10 of them on a log axis. */
export interface Region {
  x: Range;
  y: Range;
}

export interface Panel extends Preset {
  color: Coloring;
  /** Null shows every star. */
  region: Region | null;
  /** The column whose top stars are marked with their ranks. */
  ranked: string | null;
}

/** A set of stars that a tool works on: "all", "selection", "rest", or "group:" and an id. */
export type Pool = string;

export interface Examples {
  title: string;
  cut: string;
}

/** Stars that a tool wants judged. Review goes through them without touching the selection. */
export interface Errand extends Examples {
  from: "classify" | "audit";
  /** The class that a yes gives. Without one it gives a thumb. */
  starClass: string | null;
}

export interface View {
  panels: Panel[];
  steps: Step[];
  combine: Combine;
  tool: Tool;
  /** Their ids. */
  hiddenGroups: string[];
  tab: Tab;
  expanded: boolean;
  star: string | null;
  histogram: { column: string; log: boolean; logCounts: boolean; limits: Range | null };
  spectra: { range: Range | null; lines: boolean; bands: boolean };
  /** Of the wavelengths that are shown and typed. */
  unit: Unit;
  table: { by: string; descending: boolean; columns: string[] };
  /** A null `by` is the order learned from labels. The star `at` that position finds it again in a changed queue. */
  review: { pool: Pool; by: string | null; position: number; at?: string; gallery: boolean; errand?: Errand };
  /** Fixed when they are chosen, since selecting their matches changes the selection. */
  alike: Examples | null;
  compare: { first: Pool; second: Pool };
}

export function firstView({ presets, table_columns, ranking }: Description): View {
  const color: Coloring = {
    kind: "column",
    column: ranking,
    maximum: false,
    log: false,
    limits: null,
    map: "viridis",
  };
  return {
    panels: [
      { ...presets[0], color, region: null, ranked: ranking },
      {
        ...(presets[1] ?? presets[0]),
        color: { ...color, kind: "density", map: "plasma" },
        region: null,
        ranked: null,
      },
    ],
    steps: [],
    combine: "new",
    tool: "pan",
    hiddenGroups: [],
    tab: "review",
    expanded: false,
    star: null,
    histogram: { column: ranking, log: false, logCounts: true, limits: null },
    spectra: { range: null, lines: true, bands: true },
    unit: "nm",
    table: { by: ranking, descending: true, columns: table_columns },
    review: { pool: "selection", by: ranking, position: 0, gallery: false },
    alike: null,
    compare: { first: "selection", second: "rest" },
  };
}

/** The parts of a view that showed one of these columns, put back as they were at first. */
export function withoutColumns({ panels, histogram, table, review }: View, first: View, gone: string[]): Partial<View> {
  const lost = (column: string | null) => gone.includes(column ?? "");
  return {
    panels: panels.map((panel, index) => {
      const { color, ranked } = first.panels[index];
      if (lost(panel.x.column) || lost(panel.y.column)) return first.panels[index];
      return { ...panel, ...(lost(panel.color.column) && { color }), ...(lost(panel.ranked) && { ranked }) };
    }),
    histogram: lost(histogram.column) ? first.histogram : histogram,
    table: lost(table.by) ? { ...table, by: first.table.by } : table,
    review: lost(review.by) ? first.review : review,
  };
}
