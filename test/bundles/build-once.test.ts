import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { buildOnce } from '../../src/bundles/install.js';
import { tempDir } from '../support/cleanup.js';

test('a cache folder that could not be made is tried again', async () => {
  const obstacle = join(tempDir({ cache: 'a file' }), 'cache');
  const folder = join(obstacle, 'tool');
  await expect(buildOnce(folder, async () => {})).rejects.toBeDefined();
  rmSync(obstacle);
  expect(await buildOnce(folder, async () => {})).toBe(folder);
});
