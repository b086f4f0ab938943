import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import * as z from 'zod';
import { parseValue } from '../../config/edit/document.js';
import { toFaults } from '../../config/schema.js';
import type { Listing, SearchSource } from '../../context/listing.js';
import { credentialTypeOf } from '../../credentials/secret.js';
import { ignore } from '../../system/async.js';
import { readText } from '../../system/encoding.js';
import { invalidInput } from '../../system/errors.js';
import { compact, isObject, mapValues, own } from '../../system/json.js';
import { PartialListings, packageNeeds } from '../listing.js';

/** Above every built-in listing, so that a team's own entry for a server outranks ours. */
const TEAM_WEIGHT = 1.2;
const MAX_FAULTS_SHOWN = 3;

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const isType = (name: string | undefined): boolean => {
  try {
    return name === undefined || name === 'none' || Boolean(credentialTypeOf(name));
  } catch {
    return false;
  }
};

const listingSchema = z
  .object({
    name: z.string().min(1),
    title: text,
    description: text,
    transport: z.enum(['streamableHttp', 'sse', 'stdio', 'bundle']).optional(),
    url: z
      .string()
      .regex(/^(https?:\/\/|\{)/, 'It must be an http(s) URL')
      .optional(),
    bundle: text,
    command: text,
    args: texts,
    env: z.record(z.string(), z.string()).optional(),
    authentication: text.refine(isType, 'It is not a way to authenticate'),
    credentialType: text.refine(isType, 'It is not a credential type'),
    headerName: text,
    variables: texts,
    needs: texts,
    keywords: z
      .union([z.string().transform((list) => list.split(',')), z.array(z.string())])
      .optional(),
    category: text,
    publisher: text,
    tools: z
      .array(
        z.union([
          z.string().transform((name) => ({ name })),
          z.object({ name: z.string(), description: text }),
        ]),
      )
      .optional(),
    metadata: z.object({ nodeTypeName: text }).optional(),
  })
  .refine(
    (listing) => listing.url ?? listing.command ?? listing.bundle,
    'It needs a url, a command or a bundle',
  );

/** What follows from a command and its variables, where the file does not say it. */
function implied({ command, args = [], variables = [] }: Listing): Partial<Listing> {
  if (!command) return {};
  return {
    credentialType: variables.length > 0 ? 'environment' : undefined,
    needs: packageNeeds(args, variables, []),
  };
}

async function readCatalog(path: string): Promise<Listing[]> {
  const value = await parseValue(await readText(path), path);
  const items = Array.isArray(value) ? value : (own(value, 'servers') ?? own(value, 'mcpServers'));
  if (!Array.isArray(items)) {
    throw invalidInput(`${path} must hold a list of servers, bare or under "servers".`);
  }

  const listings: Listing[] = [];
  const faults: string[] = [];
  for (const [i, item] of items.entries()) {
    // In YAML, a field that was left empty is null.
    const entry = isObject(item) ? mapValues(item, (field) => field ?? undefined) : item;
    const { data, error } = listingSchema.safeParse(entry);
    if (error) {
      faults.push(`Entry ${i + 1} was left out. ${toFaults(error.issues)[0]?.message}`);
      continue;
    }
    listings.push({
      publisher: basename(path),
      ...implied(data),
      ...compact(data),
      weight: TEAM_WEIGHT,
    });
  }
  if (faults.length > 0) {
    throw new PartialListings(faults.slice(0, MAX_FAULTS_SHOWN).join(' '), listings);
  }
  return listings;
}

const catalogs = new Map<string, { changedAt?: number; listings: Listing[] }>();

/** A team's own list of servers in a JSON or YAML file. It is read again when it changes. */
export function catalogFile(path: string): SearchSource {
  return {
    id: `catalog:${basename(path)}`,
    async search() {
      const changedAt = (await stat(path).catch(ignore))?.mtimeMs;
      const known = catalogs.get(path);
      if (known && known.changedAt === changedAt) return known.listings;
      const listings = await readCatalog(path);
      catalogs.set(path, { changedAt, listings });
      return listings;
    },
  };
}
