/** Turns calls for one thing each into calls for many, of which one runs at a time. */
export function coalesce<Request, Reply>(
  serve: (requests: readonly Request[]) => Promise<Reply>,
): (request: Request) => Promise<Reply> {
  let next: { readonly requests: Request[]; readonly reply: Promise<Reply> } | undefined;
  let last: Promise<unknown> = Promise.resolve();
  return (request) => {
    if (!next) {
      const requests: Request[] = [];
      const begin = (): Promise<Reply> => {
        next = undefined;
        return serve(requests);
      };
      next = { requests, reply: last.then(begin, begin) };
      last = next.reply;
    }
    next.requests.push(request);
    return next.reply;
  };
}
