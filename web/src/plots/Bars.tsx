import { count } from "../controls/numbers";
import { useSize } from "../controls/useSize";
import type { Histogram } from "../server/api";
import { columnNamed, columnTitle } from "../state/atlas";
import type { Series } from "../state/groups";
import { between, rounded } from "../state/steps";
import { select } from "../state/store";
import { Axes, innerSize, MARGIN, makeScale, type Scale } from "./Axes";
import { useDrag } from "./useDrag";

const EDGE_PIXELS = 2;

interface Props {
  column: string;
  log: boolean;
  logCounts: boolean;
  series: Series[];
  /** One for each series; the first is of all stars. */
  histograms: Histogram[];
}

function countScale({ histograms, logCounts }: Props, pixels: [number, number]): Scale {
  const most = Math.max(...histograms[0].counts, 1);
  return makeScale(logCounts, logCounts ? [0.6, most * 1.5] : [0, most * 1.06], pixels).clamp(true);
}

function outline(edges: number[], counts: number[], x: Scale, y: Scale): string {
  const steps = counts.map((stars, bin) => `V${y(stars)}H${x(edges[bin + 1])}`);
  return `M${x(edges[0])} ${y(0)}${steps.join("")}V${y(0)}`;
}

/** Dragging across the bars selects that range. */
export function NumberBars(props: Props) {
  const { column, log, series, histograms } = props;
  const [ref, outer] = useSize();
  const size = innerSize(outer);
  const edges = histograms[0].edges ?? [];
  const x = makeScale(log, [edges[0], edges[edges.length - 1]], [0, size.width]);
  const y = countScale(props, [size.height, 0]);
  // A brush to the first or last pixel reaches the very end, where the least and the greatest star lie.
  const valueAt = (at: number) => {
    if (at < EDGE_PIXELS || at > size.width - EDGE_PIXELS) return edges[at < EDGE_PIXELS ? 0 : edges.length - 1];
    return rounded(x.invert(at), x.invert(at + 1) - x.invert(at));
  };
  const { path, handlers } = useDrag((points) => {
    const [a, b] = [points[0], points[points.length - 1]].map(([at]) => valueAt(at));
    if (a === b) return;
    const cut = between(columnNamed(column)?.term ?? column, a, b);
    select({ cut, title: between(column, a, b) });
  });
  const brush = path.length > 1 && [path[0][0], path[path.length - 1][0]];
  return (
    <div ref={ref} class="fill">
      <Axes {...size} x={x} y={y} xTitle={columnTitle(column)} yTitle="Stars" />
      <svg class="area brushable" style={{ left: `${MARGIN.left}px`, top: `${MARGIN.top}px` }} {...size} {...handlers}>
        <title>Drag to select a range</title>
        {histograms.map(({ counts }, index) => (
          <path key={index} class="bars" d={outline(edges, counts, x, y)} style={{ color: series[index].color }} />
        ))}
        {brush && (
          <rect class="drawing" x={Math.min(...brush)} width={Math.abs(brush[1] - brush[0])} height={size.height} />
        )}
      </svg>
    </div>
  );
}

/** Clicking a category selects its stars. */
export function CategoryBars(props: Props) {
  const { series, histograms } = props;
  const length = countScale(props, [0, 100]);
  return (
    <div class="fill list">
      {histograms[0].categories?.map(({ name, cut }, bin) => (
        <button key={cut} type="button" class="item category" onClick={() => select({ cut, title: cut })}>
          <span class="clip">{name}</span>
          <span>
            {histograms.map(({ counts }, index) => (
              <i
                key={index}
                title={`${series[index].name}: ${count(counts[bin])}`}
                style={{ width: `${length(counts[bin])}%`, background: series[index].color }}
              />
            ))}
          </span>
          <small>{count(histograms[0].counts[bin])}</small>
        </button>
      ))}
    </div>
  );
}
