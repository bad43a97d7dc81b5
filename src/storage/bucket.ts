/** One session's part of an object store. An object is written once, under a random id. */
export interface Bucket {
  /** Stores nothing if `chunks` throws. With their `size`, it holds none of them in memory. */
  put(id: string, chunks: Chunks, size?: number): Promise<void>;
  /** Null if there is no such object. */
  get(id: string, range?: ByteRange): Promise<ReadableStream<Uint8Array> | null>;
  delete(ids: string[]): Promise<void>;
}

/** `own`, which also reads the objects of `below`, and never changes those. */
export function layered(own: Bucket | undefined, below: Bucket | undefined): Bucket | undefined {
  if (!own || !below) return own;
  return {
    put: (...upload) => own.put(...upload),
    get: async (id, range) => (await own.get(id, range)) ?? below.get(id, range),
    delete: (ids) => own.delete(ids),
  };
}

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface ByteRange {
  offset: number;
  length: number;
}
