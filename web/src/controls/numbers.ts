import type { Cell } from "../server/api";

export const count = (value: number) => value.toLocaleString("en-US");

export const stars = (value: number) => `${count(value)} ${value === 1 ? "star" : "stars"}`;

/** Only none and all are written as 0% and 100%, down to a part in 2,000. */
export const percent = (share: number) =>
  `${(100 * share).toFixed(share % 1 && Math.abs(share - 0.5) > 0.49 ? 1 : 0)}%`;

/** How to write a column's cells so that their decimal points line up. */
export function alignedText(values: Cell[]): (value: Cell) => string {
  const sizes = values.filter((value) => typeof value === "number").map(Math.abs);
  const largest = Math.max(...sizes);
  if (sizes.every(Number.isInteger) || largest < 1e-4 || largest >= 1e7) return cellText;
  const decimals = Math.max(4 - Math.floor(Math.log10(largest)), 1);
  // A value too small for those decimals keeps digits of its own.
  return (value) =>
    typeof value === "number" && Math.abs(value) >= 10 ** (1 - decimals) ? value.toFixed(decimals) : cellText(value, 2);
}

/** Whole numbers in full, others to `digits` significant figures. */
export function cellText(value: Cell | undefined, digits = 5): string {
  if (value === null || value === undefined) return "–";
  if (typeof value !== "number") return String(value);
  if (Number.isSafeInteger(value)) return String(value);
  const short = Number(value.toPrecision(digits));
  return Math.abs(short) < 1e-4 || Math.abs(short) >= 1e7 ? short.toExponential() : String(short);
}
