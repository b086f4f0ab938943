import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { isInside } from '../../system/paths.js';
import { placesHere } from '../files.js';
import type { Client } from '../formats/client.js';

const inUse = (files: string[]): string | undefined => files.find(existsSync) ?? files[0];

/** The client's file in a project. Some clients have none. */
export function projectFileOf(client: Client, root: string): string | undefined {
  // With a home that does not exist, only the project's files are left.
  const places = { ...placesHere({}, process.platform, devNull), project: root };
  return inUse(client.files(places).filter((file) => isInside(root, file)));
}

export function userFileOf(client: Client): string | undefined {
  return inUse(client.files(placesHere()));
}
