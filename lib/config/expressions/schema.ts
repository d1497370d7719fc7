import * as z from 'zod';

export const languageSchema = z
  .enum(['jmespath', 'sql'])
  .describe('The language of the expression.');

export const expressionSchema = z.strictObject({
  expression: z.string().describe('Evaluated for each record.'),
  language: languageSchema,
});

export type ExpressionSource = z.infer<typeof expressionSchema>;
