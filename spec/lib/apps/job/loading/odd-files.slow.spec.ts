import { describe, expect, it } from 'vitest';
import { mistakesIn } from '../../workflow/definition/support.js';
import { mistakesOf, read, START, withOptions } from './read.js';

describe('a job file or a workflow', () => {
  it('is refused at its 300,000th token, without parsing the rest', () => {
    const problem = 'By here the file has more than 300,000 keys, values and marks.';
    const text = `[${','.repeat(990_000)}]`;
    expect(mistakesOf(text)).toEqual([`job:1:300001 ${problem}`]);
    expect(mistakesIn(text)).toEqual([`Line 1, column 300001: ${problem}`]);
  });

  it('has suggestions for its first hundred mistakes only', () => {
    const lines = Array.from({ length: 5000 }, (_, at) => `key${at}: \${.kye${at}}`);
    const mistakes = mistakesOf(withOptions(lines.join('\n')));
    expect(mistakes).toHaveLength(5000);
    expect(mistakes.filter((line) => line.includes('Did you mean'))).toHaveLength(100);
  });

  it('names the fence that was copied with it', () => {
    expect(mistakesOf(`\`\`\`yaml\n${START}\`\`\`\n`)[0]).toMatch(
      /^job:1:1 .* Remove the ``` lines/,
    );
  });

  it('has one short line for each mistake, whatever its keys hold', () => {
    const workflow = { name: 'a', vertices: { a: { actor: 'a' } }, 'x\ny': 1 };
    expect(mistakesIn(workflow)).toEqual([expect.stringContaining(String.raw`no key 'x\ny'`)]);
    const fields = `{ "\\n${'k'.repeat(900)}": 1, z: 1 }`;
    const job = `${START}  - { uses: parquet.write, with: { file: a, columns: ${fields} } }`;
    expect(() => read(job)).toThrow(/^(\S+:3:\d+: .{1,600}(\n|$))+$/);
  });
});
