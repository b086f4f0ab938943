const LOCAL = /^(localhost|127\.[\d.]+|\[::1\])([:/]|$)/;

/** A pasted URL, without the spaces around it and with a scheme. */
export function cleanUrl(pasted: string): string {
  const text = pasted.trim();
  if (text.includes('://')) return text;
  return `${LOCAL.test(text) ? 'http' : 'https'}://${text}`;
}

/** Without a scheme it needs a port or a path, as "monday.com" is also a product to search for. */
export const looksLikeUrl = (text: string): boolean =>
  /^https?:\/\/|^(localhost|[\w-]+(\.[\w-]+)+)(:\d+|\/)\S*$/.test(text);
