/** What inputs, events and results are made of. */
export type Json =
  null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };
