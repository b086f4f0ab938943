import type { Command } from 'commander';
import { run } from '../declare.js';

export function declareUpkeep(program: Command): void {
  const settings = () => import('../commands/settings.js');
  const registry = () => import('../commands/registry.js');
  program.commandsGroup('Upkeep:');

  const saved = program.command('settings').description('show or change the saved settings');

  saved.command('show', { isDefault: true }).description('show them').action(run(settings, 'show'));

  saved
    .command('add')
    .description('add to a list')
    .argument('<key>')
    .argument('<value...>')
    .action(run(settings, 'add'));

  saved
    .command('set')
    .description('replace a value')
    .argument('<key>')
    .argument('<value...>')
    .action(run(settings, 'set'));

  saved
    .command('remove')
    .description('remove a value, or a whole key')
    .argument('<key>')
    .argument('[value...]')
    .action(run(settings, 'remove'));

  const sources = program.command('registry').description('keep the search sources current');

  sources
    .command('sync')
    .description('copy a registry into the store, for search')
    .option('--url <url>', 'default: the official MCP Registry')
    .action(run(registry, 'sync'));

  sources
    .command('check')
    .description(
      'contact every hosted server of the --catalog files, or of the built-in catalog, and compare',
    )
    .option('--built-in', 'check the built-in catalog')
    .action(run(registry, 'check'));
}
