// An image is run by its digest, against which the engine checks what it pulls.

import { step } from '../bundles/install.js';
import type { Launch } from '../config/launcher.js';
import { ignore } from '../system/async.js';
import type { Manager } from './installer.js';
import { inScratch, settingsOf } from './installer.js';

type ImageLaunch = Extract<Launch, { kind: 'image' }>;

const repositoryOf = (image: string): string => image.replace(/:[^:/]+$/, '');

export const imageManager: Manager<ImageLaunch> = {
  async resolve({ image }, installer, anew) {
    const { entry, sandbox } = installer;
    const env = settingsOf(installer, /^(DOCKER_|CONTAINERS?_|XDG_|REGISTRY_AUTH)/);
    const engine = (...args: string[]): Promise<string> =>
      inScratch(installer, (folder) =>
        step(`${entry.command} ${args[0]}`, { folder, sandbox }, entry.command, args, env),
      );
    const inspect = (): Promise<string> =>
      engine('image', 'inspect', '--format', '{{json .RepoDigests}}', image);
    const present = await inspect().catch(ignore);
    // One that was built here has no digest, and cannot be pulled.
    if (present !== undefined && !present.includes('sha256:')) return undefined;
    if (present === undefined || anew) await engine('pull', image);
    const listed = anew || present === undefined ? await inspect() : present;
    const found = [...listed.matchAll(/([\w.:/-]+)@(sha256:[0-9a-f]{64})/g)];
    const digest = (found.find(([, name]) => name?.endsWith(repositoryOf(image))) ?? found[0])?.[2];
    return digest ? { digest } : undefined;
  },

  install: async ({ image, at }, { entry }, { digest }) => ({
    command: entry.command,
    args: (given) => given.with(at, `${repositoryOf(image)}@${digest}`),
  }),
};
