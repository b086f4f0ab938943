// Node's compile cache covers only what is loaded after it is turned on, so this is a file apart.
import { existsSync } from 'node:fs';
import Module from 'node:module';
import { join } from 'node:path';
import { defaultHome } from '../system/paths.js';

// Node 20 has none.
const { enableCompileCache } = Module as { enableCompileCache?(folder: string): unknown };

// Node's default is in the temporary folder, where another user could put code. The home is
// private, and is not created for this.
const home = defaultHome();
if (existsSync(home)) enableCompileCache?.(join(home, 'compiled'));

Module.createRequire(import.meta.url)('./main.cjs');
