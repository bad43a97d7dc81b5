/** A Q8_0 block is a float16 scale, and then this many signed bytes. */
export const BLOCK_VALUES = 32;
export const BLOCK_BYTES = 2 + BLOCK_VALUES;

export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const size = exponent === 0 ? fraction * 2 ** -14 : (1 + fraction) * 2 ** (exponent - 15);
  return bits & 0x8000 ? -size : size;
}

/** The bits of the float16 nearest to `value`, which is not negative. */
export function toHalf(value: number): number {
  const exponent = Math.max(Math.floor(Math.log2(value)), -14);
  // The rounded significand includes its leading one, which carries into the exponent's bits.
  return ((exponent + 14) << 10) + Math.round((value / 2 ** exponent) * 1024);
}

export function quantizeQ8(values: Float32Array): Uint8Array {
  const bytes = new Uint8Array((values.length / BLOCK_VALUES) * BLOCK_BYTES);
  for (let from = 0, to = 0; from < values.length; from += BLOCK_VALUES, to += BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < BLOCK_VALUES; i++) {
      const size = Math.abs(values[from + i] as number);
      if (size > largest) largest = size;
    }
    if (largest === 0) continue;
    const scale = toHalf(largest / 127);
    bytes[to] = scale;
    bytes[to + 1] = scale >> 8;
    const inverse = 127 / largest;
    for (let i = 0; i < BLOCK_VALUES; i++) {
      bytes[to + 2 + i] = Math.floor((values[from + i] as number) * inverse + 0.5);
    }
  }
  return bytes;
}
