/** A user's location over a map from names to bytes, which has only the named methods. */
export function inMemory(files: Map<string, Buffer>, name: string, methods: readonly string[]) {
  const bytes = () => files.get(name) ?? Buffer.alloc(0);
  const all = {
    // In small pieces, which cut characters and rows.
    *read() {
      if (!files.has(name)) throw new Error('no such key');
      const held = bytes();
      for (let at = 0; at < held.length; at += 7) yield held.subarray(at, at + 7);
    },
    size: () => bytes().length,
    seek() {
      const held = bytes();
      const read = (start, length) => Buffer.from(held.subarray(start, start + length));
      return { size: held.length, read, close: () => undefined };
    },
    open({ append }) {
      files.set(name, append ? bytes() : Buffer.alloc(0));
      return {
        write: (more) => void files.set(name, Buffer.concat([bytes(), more])),
        close: () => undefined,
      };
    },
    draft() {
      const parts = [];
      return {
        write: (more) => void parts.push(more),
        publish: () => void files.set(name, Buffer.concat(parts)),
        discard: () => undefined,
      };
    },
    beside: (other) => inMemory(files, other, methods),
  };
  return { name, ...Object.fromEntries(methods.map((method) => [method, all[method]])) };
}
