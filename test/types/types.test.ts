import { join } from 'node:path';
import { root } from '../support/needs.js';
import { node } from '../support/processes.js';

test('the compiler accepts right uses of the package, and refuses the wrong ones', async () => {
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  const result = await node([tsc, '--project', join(root, 'test/types')]).done;
  expect(result).toMatchObject({ code: 0, stdout: '' });
});
