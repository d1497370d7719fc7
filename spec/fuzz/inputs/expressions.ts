import fc from 'fast-check';
import { filters } from '../../../lib/config/expressions/jinja/filters.js';
import { methods } from '../../../lib/config/expressions/jinja/methods.js';
import { tests } from '../../../lib/config/expressions/jinja/tests.js';
import { extraFunctions } from '../../../lib/config/expressions/jmespath/extra-functions.js';
import { standardFunctions } from '../../../lib/config/expressions/jmespath/standard-functions.js';
import { asBytes, counts, mutated, oneOf } from './bytes.js';

/** Every expression is tried on this. */
export const record = {
  ...JSON.parse('{ "__proto__": { "a": 1 }, "odd": { "toString": 1, "length": 9 } }'),
  ...{ text: 'a, "b" %s \\ é😀', torn: '\ud800', empty: '', none: null, yes: true },
  ...{ one: 1, half: -0.5, huge: 1e308, long: 2n ** 70n, nan: NaN },
  ...{ list: [3, 1, 2], mixed: [1, 'a', null, [2], { a: 1 }], rows: [{ a: 1 }, { a: 'x' }] },
  ...{ day: new Date(0), never: new Date(NaN), bytes: Uint8Array.of(255, 0) },
};

const FIELDS = [...Object.keys(record), 'constructor', 'missing'];
const split = (text) => text.split(' ');

/** In a form, each `§` is a smaller expression and `¤` is one of `names`. */
function grammar(leaves, forms) {
  const filled = (part, [form, names = ['']]) =>
    fc
      .tuple(oneOf(names), ...form.match(/§/g).map(() => part))
      .map(([name, ...parts]) =>
        form.replace(/[¤§]/g, (at) => (at === '¤' ? name : parts.shift())),
      );
  return fc.letrec((tie) => ({
    part: fc.oneof(
      { maxDepth: 3, depthIdentifier: 'part' },
      { weight: forms.length, arbitrary: oneOf([...FIELDS, ...leaves]) },
      ...forms.map((form) => filled(tie('part'), form)),
    ),
    whole: fc.oneof(...forms.map((form) => filled(tie('part'), form))),
  })).whole;
}

/** A form around itself many times over, to make something deep or to double it at each turn. */
const wound = (start, forms, most) =>
  fc.tuple(oneOf(forms), counts(most)).map(([form, count]) => {
    const [before, after] = form.split('§');
    return before.repeat(count) + start + after.repeat(count);
  });

const withMutations = (tokens, valid, ...others) =>
  fc.oneof(
    { weight: 5, arbitrary: asBytes(valid) },
    mutated(valid, split(tokens)),
    ...others.map(asBytes),
  );

const FUNCTIONS = Object.keys({ ...standardFunctions, ...extraFunctions(() => undefined) });

export const jmespath = withMutations(
  '( ) [ ] { } ` \' " \\ . | & ! * ? : , @ -',
  grammar(split("@ `0` `-1` `1e999` `99999999999` `{}` `[]` `x\\y` '' ',' '(' '\\1' '@' &a &@"), [
    ['¤(§)', FUNCTIONS],
    ['¤(§, §)', FUNCTIONS],
    ['¤(§, §, §)', ['replace', 'mid', 'regex_replace', 'merge']],
    ['§ ¤ §', split('| || && == != < >=')],
    ['§¤', split('[] [*] .* [0] [-9] [::-1] [::0] [99999999999:] .a')],
    ['§[?§]'],
    ['[§, §]'],
    ['{"__proto__": §, a: §}'],
  ]),
  fc
    .tuple(
      wound(
        'text',
        [
          ...['(§)', '!§', '[§]', '§.a', '§|[@,@]', '§|{a:@,b:@}', '§|[@,@][]', '§|concat([@,@])'],
          ...['to_string([§])', "§|replace(@,'a','aaaa')", "regex_replace(§,'','\\g<0>aaa')"],
        ],
        2000,
      ),
      oneOf(['', '|to_string(@)', '|hash(@)', '|@[0]==@[1]', "|split(@,'a')", '|reverse(@)']),
    )
    .map((parts) => parts.join('')),
);

export const sql = withMutations(
  "( ) ' \" ` [ ] ; -- /* ? :a $a . , x'",
  grammar(split("0 -1 1e999 9223372036854775807 '' '%' '$.a' '%99999d' x'ff' null odd.length"), [
    ['¤(§)', split('abs hex unhex char unicode length upper json quote date max round typeof')],
    ['¤(§, §)', split('printf substr round json_extract strftime instr trim coalesce like')],
    ['§ ¤ §', split('+ - * / % || << = < and like glob is -> ->>')],
    ['cast(§ as ¤)', split('text blob integer real')],
    ['case when § then § end'],
    ['(select §)'],
    ['§ in (§, §)'],
  ]),
  wound('text', ['(§)', '- §', 'not §', '§+1', '§||text', 'upper(§)', '(select §)'], 2000),
);

const jinjaValue = grammar(
  split(
    "0 -1 2.5 400 -400 99999999999 '' ',' '%s' '%999999999d' '%.200f' '{}' '{0:>9}' [] {} None",
  ),
  [
    ['(§)|¤', Object.keys(filters)],
    ['(§)|¤(§)', Object.keys(filters)],
    ['(§)|¤(§, §)', Object.keys(filters)],
    ['(§).¤(§)', Object.keys(methods)],
    ['(§).¤()', Object.keys(methods)],
    ['(§) is ¤', Object.keys(tests)],
    ['(§) is ¤(§)', Object.keys(tests)],
    ['(§ ¤ §)', split('+ - * / // % ** ~ == < in and')],
    ['§[§]'],
    ['§[§:§]'],
    ['range(§, §)'],
    ['[§, {§: §}]'],
  ],
);

const STATEMENTS = ['{{ § }}', '{% for a, b in § %}{{ a }}{% endfor %}', '{% if § %}a{% endif %}'];

export const jinja = withMutations(
  '{{ }} {% %} {# - ( ) [ ] \' " \\ . | , : = {%raw%} {%else%} {%endfor%} {%set',
  fc.tuple(oneOf(STATEMENTS), jinjaValue).map(([form, value]) => form.replace('§', () => value)),
  wound(
    'one',
    ['(§)', '[§]', 'not §', '- §', '§+1', '§|e', '§.a', '[§]|tojson', '§*99'],
    20_000,
  ).map((value) => `{{ ${value} }}`),
  fc
    .tuple(
      wound(
        '',
        [
          ...[
            '§{% set text = [text, text] %}',
            '§{% set text = [text] %}',
            '§{% set text = text ~ text %}',
          ],
          ...[
            '{% for a in list %}§{% endfor %}',
            '{% if yes %}§{% endif %}',
            '{% filter e %}§&{% endfilter %}',
          ],
        ],
        5000,
      ),
      oneOf(['text', 'text|tojson', 'text|list', 'text|e', 'text|title', 'text[0] == text[1]']),
    )
    .map(([statements, value]) => `${statements}{{ ${value} }}`),
);
