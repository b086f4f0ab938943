import type { Command } from 'commander';
import { list, run, several } from '../declare.js';

export function declareProject(program: Command): void {
  program.commandsGroup('A project:');

  program
    .command('init')
    .description("make this folder a project, and import and pin its clients' servers")
    .option('--no-verify', 'do not connect to servers, and so pin nothing')
    .option('--client <names>', 'also sync to these clients, which have no file here yet', list)
    .option('--skill', 'install the skill for the clients, unasked')
    .option('--no-skill', 'do not offer the skill')
    .option('-y, --yes', 'ask nothing, and consent to what needs it')
    .action(run(() => import('../commands/init.js'), 'init'));

  program
    .command('sync')
    .description("write the project's first agent into its clients' files")
    .option('--dry-run', 'show the changes and write nothing')
    .option('--replace <name>', "replace someone else's entry of this name", several)
    .option('--outside', 'also write the files of clients that have none in a project')
    .action(run(() => import('../commands/sync.js'), 'sync'));

  program
    .command('setup')
    .description("agree to a cloned project's commands and bundles, and give its credentials")
    .argument('[server]', 'only this one; without a terminal, its secret is read from stdin')
    .option('-y, --yes', 'consent to what needs it')
    .action(run(() => import('../commands/setup.js'), 'setup'));
}
