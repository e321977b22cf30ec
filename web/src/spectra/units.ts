/** Wavelengths are kept and sent in nm, and are shown and typed in the unit that the user has chosen. */
import { view } from "../state/store";
import type { Unit } from "../state/view";

/** `shift` is how far the decimal point moves to the right. */
export const UNITS: Record<Unit, { symbol: string; shift: number }> = {
  nm: { symbol: "nm", shift: 0 },
  angstrom: { symbol: "Å", shift: 1 },
  micron: { symbol: "μm", shift: -3 },
};

const NUMBER = /\d+(?:\.\d+)?/g;
const WAVELENGTHS = /(?<![\w.])(\d+(?:\.\d+)?(?:(?: to | and |-|–)\d+(?:\.\d+)?)*) nm\b/g;

const chosen = () => UNITS[view.value.unit] ?? UNITS.nm;
const moved = (value: number, shift: number) => Number((value * 10 ** shift).toPrecision(12));

export const unitSymbol = () => chosen().symbol;
export const fromNm = (wavelength: number) => moved(wavelength, chosen().shift);
export const toNm = (shown: number) => moved(shown, -chosen().shift);

/** Text such as "from 650.0 to 660.1 nm" in the chosen unit, with the same digits. */
export function reworded(text: string): string {
  const { symbol, shift } = chosen();
  const one = (number: string) =>
    fromNm(Number(number)).toFixed(Math.max((number.split(".")[1]?.length ?? 0) - shift, 0));
  return text.replace(WAVELENGTHS, (_, numbers: string) => `${numbers.replace(NUMBER, one)} ${symbol}`);
}
