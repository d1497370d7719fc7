/** A service that is closed and opened again during the next `wait` after `restartSoon`. */
export async function restartable(open) {
  let service = await open();
  let signalRestart;
  const nextRestart = () => new Promise((resolve) => (signalRestart = resolve));
  let due = nextRestart();

  async function wait(id, options) {
    const instance = await Promise.race([due, service.wait(id, options)]);
    if (instance) return instance;
    await service.close();
    due = nextRestart();
    service = await open();
    return wait(id, options);
  }

  const forwarded = ['register', 'start', 'retry', 'results', 'close'].map((name) => [
    name,
    (...args) => service[name](...args),
  ]);
  return { ...Object.fromEntries(forwarded), wait, restartSoon: () => signalRestart() };
}
