import * as z from 'zod';
import { connectionSchema, UNSUPPORTED_CONNECTION_TYPES } from '../connections/schema.js';

type Option = (typeof connectionSchema.options)[number];

const isSupported = ({ shape }: Option): boolean =>
  !shape.type.safeParse(UNSUPPORTED_CONNECTION_TYPES[0]).success;

/** What a job can use, which is less than a connections file may hold. */
export const usableConnectionSchema = z.discriminatedUnion(
  'type',
  connectionSchema.options.filter(isSupported) as [Option, ...Option[]],
);
