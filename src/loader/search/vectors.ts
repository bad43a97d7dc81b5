/** A sketch is the signs of a vector's first numbers. Sketches that differ little are near. */
export const SKETCH_WORDS = 16;

/** One byte a number. Only the direction is kept, which is all that a cosine reads. */
export function quantize(vector: number[]): Int8Array {
  const largest = Math.max(...vector.map(Math.abs)) || 1;
  return Int8Array.from(vector, (value) => Math.round((127 * value) / largest));
}

export function sketchOf(vector: Int8Array): Int32Array {
  const sketch = new Int32Array(SKETCH_WORDS);
  for (const [at, value] of vector.subarray(0, 32 * SKETCH_WORDS).entries()) {
    if (value > 0) sketch[at >> 5] = (sketch[at >> 5] as number) | (1 << (at & 31));
  }
  return sketch;
}

/** The bits in which `sketch` differs from the one at `position` in `sketches`. */
export function distance(sketch: Int32Array, sketches: Int32Array, position: number): number {
  let total = 0;
  for (let at = 0; at < SKETCH_WORDS; at++) {
    let bits = (sketch[at] as number) ^ (sketches[position * SKETCH_WORDS + at] as number);
    bits -= (bits >>> 1) & 0x55555555;
    bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
    total += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return total;
}

export function cosine(a: Int8Array, b: Int8Array): number {
  let product = 0;
  let aSquared = 0;
  let bSquared = 0;
  for (let at = 0; at < a.length; at++) {
    const x = a[at] as number;
    const y = b[at] as number;
    product += x * y;
    aSquared += x * x;
    bSquared += y * y;
  }
  return product / Math.sqrt(aSquared * bSquared) || 0;
}
