import type { Listing } from '../context/listing.js';
import { cleanName } from '../schemas/names.js';
import { PatchbayError } from '../system/errors.js';
import type { NextStep } from '../system/next-step.js';

export const LOGIN_UNKNOWN =
  'The listing does not say whether a login is needed. Verify to find out.';

/** A server name that every version of n8n takes. */
export function toServerName(text: string): string {
  const plain = text.normalize('NFKD').replace(/\p{M}/gu, '');
  return (
    cleanName(plain)
      .replace(/^[_-]+|(?<![_-])[_-]+$/g, '')
      .slice(0, 64) || 'server'
  );
}

/** What a source throws when it has results and faults at once. */
export class PartialListings extends PatchbayError {
  readonly listings: readonly Listing[];

  constructor(message: string, listings: readonly Listing[], next?: NextStep) {
    super('source_failed', message, { next });
    this.listings = listings;
  }
}
