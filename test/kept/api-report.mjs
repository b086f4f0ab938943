// Prints API Extractor's report of all that the built package exports, from every subpath.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

const root = fileURLToPath(new URL('../..', import.meta.url));
const packageJsonFullPath = join(root, 'package.json');
const { exports } = JSON.parse(readFileSync(packageJsonFullPath, 'utf8'));

// The tool takes one entry point, and it has to be inside the package.
mkdirSync(join(root, '.cache'), { recursive: true });
const folder = mkdtempSync(join(root, '.cache/api-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const entry = join(folder, 'all.d.ts');
const subpaths = Object.values(exports).filter(({ types }) => types);
writeFileSync(entry, subpaths.map((each) => `export * from '../../${each.default}';\n`).join(''));

const compilerOptions = { module: 'nodenext', strict: true, skipLibCheck: true, types: ['node'] };
const config = ExtractorConfig.prepare({
  packageJsonFullPath,
  configObject: {
    projectFolder: root,
    mainEntryPointFilePath: entry,
    newlineKind: 'lf',
    compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
    apiReport: {
      enabled: true,
      reportFileName: 'all',
      reportFolder: folder,
      reportTempFolder: folder,
      includeForgottenExports: true,
    },
  },
});

const forgotten = new Set();
Extractor.invoke(config, {
  localBuild: true,
  messageCallback(message) {
    message.handled = true;
    if (message.messageId === 'ae-forgotten-export') forgotten.add(message.text);
  },
});
const report = readFileSync(join(folder, 'all.api.md'), 'utf8');
console.log(JSON.stringify({ report, forgotten: [...forgotten] }));
