export type Complex = readonly [re: number, im: number];

export const real = (value: number): Complex => [value, 0];
export const size = ([a, b]: Complex): number => Math.hypot(a, b);
export const negate = ([a, b]: Complex): Complex => [-a, 0 - b];
export const add = ([a, b]: Complex, [c, d]: Complex): Complex => [a + c, b + d];

/** Real operands stay apart, so that infinity times a zero imaginary part makes no NaN. */
export function multiply([a, b]: Complex, [c, d]: Complex): Complex {
  return b === 0 && d === 0 ? real(a * c) : [a * c - b * d, a * d + b * c];
}

export function divide([a, b]: Complex, [c, d]: Complex): Complex {
  if (c === 0 && d === 0) return real(Number.NaN);
  if (b === 0 && d === 0) return real(a / c);
  const square = c * c + d * d;
  return [(a * c + b * d) / square, (b * c - a * d) / square];
}

export function power(base: Complex, exponent: Complex): Complex {
  const [[a, b], [c, d]] = [base, exponent];
  if (b === 0 && d === 0 && (a >= 0 || Number.isInteger(c))) return real(a ** c);
  const [length, angle] = multiply(exponent, [Math.log(size(base)), Math.atan2(b, a)]);
  return [Math.exp(length) * Math.cos(angle), Math.exp(length) * Math.sin(angle)];
}

/** An odd root of a negative number is the real one. */
export function root(value: Complex, degree: number): Complex {
  const odd = value[0] < 0 && value[1] === 0 && degree % 2 === 1;
  return odd ? negate(root(negate(value), degree)) : power(value, real(1 / degree));
}

/** A function of real numbers, which has no value elsewhere. */
export function onReal(apply: (value: number) => number, [a, b]: Complex): Complex {
  return real(b === 0 ? apply(a) : Number.NaN);
}
