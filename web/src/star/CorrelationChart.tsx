import { LineChart } from "../plots/LineChart";
import type { Correlation } from "../server/api";

const speed = (value: number) => `${Math.round(value) > 0 ? "+" : ""}${Math.round(value) || 0}`;

/** A star's cross-correlation with sharp-lined stars like it, with a mark at each set of lines that the verdict holds. */
export function CorrelationChart(props: Correlation & { double: boolean }) {
  const { velocity, second_velocity, broadening, lags, coefficient, double } = props;
  const seen = [velocity, double ? second_velocity : null].filter((value) => value !== null);
  return (
    <>
      <h4>Cross-correlation</h4>
      <p class="muted">
        {seen.length
          ? `${seen.length > 1 ? "Velocities" : "Velocity"} ${seen.map(speed).join(" and ")} km/s`
          : "No clear peak"}
        {broadening ? `, broadened by ${Math.round(broadening)} km/s.` : "."}
      </p>
      <div class="stage correlation">
        <LineChart x={lags} y={coefficient} xTitle="Velocity (km/s)" yTitle="Correlation" marks={seen} />
      </div>
    </>
  );
}
