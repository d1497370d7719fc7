import type { Block } from '../../model/block.js';
import { addField } from './add-field.js';
import { filter } from './filter.js';
import { jinjaTemplate } from './jinja-template.js';
import { map } from './map.js';
import { userModule } from './module.js';
import { removeField } from './remove-field.js';
import { renameField } from './rename-field.js';
import { sequence } from './sequence.js';

export const transformBlocks: readonly Block[] = [
  addField,
  filter,
  jinjaTemplate,
  map,
  userModule,
  removeField,
  renameField,
  sequence,
];
