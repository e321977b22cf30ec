/** The numbers along an axis. */
import { format } from "d3-format";
import { scaleLinear } from "d3-scale";

export interface Ticks {
  values: number[];
  text: (value: number) => string;
}

/** The round numbers of a decade, from the most to the fewest. */
const DECADES = [[1, 1.5, 2, 3, 4, 6], [1, 2, 5], [1, 3], [1]];

const short = (value: number) => format(value >= 1e5 || value < 1e-3 ? ".3~e" : ".6~r")(value).replace("e+", "e");

function evenTicks(low: number, high: number, count: number): Ticks {
  const scale = scaleLinear().domain([low, high]);
  const largest = Math.max(-low, high);
  const few = scale.ticks(count).length < 2 ? 2 * count : count;
  return { values: scale.ticks(few), text: scale.tickFormat(few, largest >= 1e6 || largest < 1e-3 ? "~e" : "f") };
}

/** About `count` round values, and at least two. A short piece of a log axis is nearly even. */
export function ticksOf(ends: number[], log: boolean, count: number): Ticks {
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  if (!log || high < 4 * low) return evenTicks(low, high, count);
  const first = Math.floor(Math.log10(low));
  const powers = Array.from({ length: Math.ceil(Math.log10(high)) - first + 1 }, (_, step) => first + step);
  const choices = DECADES.map((digits) =>
    powers.flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`))).filter((v) => v >= low && v <= high),
  ).filter((values) => values.length > 1);
  const values = choices.find(({ length }) => length <= count + 1) ?? choices.at(-1) ?? [];
  const every = Math.ceil(values.length / (count + 1));
  return { values: values.filter((_, index) => index % every === 0), text: short };
}
