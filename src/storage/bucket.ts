/** One session's part of an object store. An object is written once, under a random id. */
export interface Bucket {
  /** Stores nothing if `chunks` throws. With their `size`, it holds none of them in memory. */
  put(id: string, chunks: Chunks, size?: number): Promise<void>;
  /** Null if there is no such object. */
  get(id: string, range?: ByteRange): Promise<ReadableStream<Uint8Array> | null>;
  delete(ids: string[]): Promise<void>;
}

export type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

export interface ByteRange {
  offset: number;
  length: number;
}
