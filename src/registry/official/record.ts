import type { Listing } from '../../context/listing.js';
import { own } from '../../system/json.js';
import { squeezed } from '../../system/text.js';
import { toServerName } from '../listing.js';
import { packageOf, remoteOf } from './connection.js';
import { recordSchema, type Server } from './record-schema.js';

export interface RegistryRecord {
  name: string;
  version: string;
  isLatest: boolean;
  deleted: boolean;
  /** Absent when the record offers nothing that we can connect to. */
  listing?: Listing;
}

/** Namespaces whose next label is an account that anyone can open, and not a vendor's domain. */
const SHARED_HOSTS = [
  /io\.(github|gitlab)/,
  /app\.(vercel|netlify|railway|web)/,
  /dev\.(pages|workers|fly)/,
  /com\.(herokuapp|onrender)/,
  // Such as `uk.co`.
  /\w\w\.(co|com|org|net)/,
];
const SHARED = new RegExp(`^(${SHARED_HOSTS.map(({ source }) => source).join('|')})\\.`);
/** Parts of a name that say nothing about the product. */
const GENERIC = /^(mcp|server|remote|official|api|tools?)$/i;

/** The weight of a registry's listing. Anyone can publish there, so it stays below curated ones. */
const WEIGHT = {
  /** A namespace proves who published a server, but not that they make the product in its name. */
  otherProduct: 0.52,
  /** The server is named after its publisher, so it is probably the vendor's own. */
  ownProduct: 0.62,
  /** A domain of one's own takes more to get than an account on a shared host. */
  ownDomainBonus: 0.02,
  /** A hosted server needs nothing installed, so it wins a tie. */
  hostedBonus: 0.005,
  /** A deprecated server can still be found, but after its rivals. */
  deprecatedShare: 0.7,
};

function toListing(server: Server, deprecated: boolean): Listing | undefined {
  const connection = remoteOf(server) ?? packageOf(server);
  if (!connection) return undefined;
  const [namespace = '', id = ''] = server.name.split('/');
  const shared = SHARED.exec(namespace)?.[0];
  const labels = namespace.slice(shared?.length).split('.');
  const owner = (shared ? labels[0] : labels[1]) ?? namespace;
  const nameParts = id.split(/[-_.]/).filter((part) => part && !GENERIC.test(part));
  const name = nameParts.join('-') || owner;

  const isOwnProduct = squeezed(name).startsWith(squeezed(owner));
  let weight = isOwnProduct ? WEIGHT.ownProduct : WEIGHT.otherProduct;
  if (!shared) weight += WEIGHT.ownDomainBonus;
  if (connection.url) weight += WEIGHT.hostedBonus;
  if (deprecated) weight *= WEIGHT.deprecatedShare;

  const needs = [...(connection.needs ?? [])];
  if (deprecated) needs.push('Its publisher marks it as deprecated.');
  return {
    ...connection,
    name: toServerName(name),
    title: server.title || name,
    description: server.description,
    publisher: namespace,
    category: owner,
    needs,
    weight,
  };
}

/** One item of a registry's list, or `undefined` for one that is not a record. */
export function parseRecord(item: unknown): RegistryRecord | undefined {
  const server = recordSchema.safeParse(own(item, 'server')).data;
  if (!server) return undefined;
  const official = own(own(item, '_meta'), 'io.modelcontextprotocol.registry/official');
  const status = own(official, 'status');
  const deleted = status === 'deleted';
  const listing = deleted ? undefined : toListing(server, status === 'deprecated');
  return {
    name: server.name,
    version: server.version,
    isLatest: own(official, 'isLatest') !== false,
    deleted,
    listing,
  };
}
