import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { cleanUp } from './cleanup.js';

export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(text).finally(() => client.end());
}

/** The URL of an empty database, which is dropped afterwards. */
export async function freshDatabase() {
  const server = process.env.PATCHBAY_TEST_POSTGRES;
  const name = `patchbay_${randomUUID().replaceAll('-', '')}`;
  await sql(server, `create database ${name}`);
  cleanUp.push(() => sql(server, `drop database ${name} with (force)`));
  return Object.assign(new URL(server), { pathname: `/${name}` }).href;
}
