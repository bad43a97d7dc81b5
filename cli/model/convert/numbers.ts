export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const size = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
  return bits & 0x8000 ? -size : size;
}

/** The bits of the float16 nearest to `value`. */
export function toHalf(value: number): number {
  if (value < 0) return 0x8000 | toHalf(-value);
  const exponent = Math.max(Math.floor(Math.log2(value)), -14);
  // The rounded significand includes its leading one, which carries into the exponent's bits.
  return ((exponent + 14) << 10) + Math.round((value / 2 ** exponent) * 1024);
}
