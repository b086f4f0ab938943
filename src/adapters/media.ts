// What a file's own bytes say of it. Only its frame is read, and nothing is decoded.

export const PDF = 'application/pdf';
export const USUAL_MEDIA = ['image/png', 'image/jpeg', 'image/webp', 'image/gif', PDF];

// Anthropic's limits, which are the lowest.
const MOST_PIXELS_A_SIDE = 8000;
const MOST_PAGES = 100;

const DAMAGED = 'It is damaged, or not of this type.';

/** Width and height, or nothing for a file that was cut short. */
type Sides = number[] | undefined;

function pngSides(bytes: Buffer): Sides {
  const isWhole = bytes.includes('IDAT') && bytes.includes('IEND');
  return isWhole ? [bytes.readUInt32BE(16), bytes.readUInt32BE(20)] : undefined;
}

function gifSides(bytes: Buffer): Sides {
  return bytes.includes('\0;', 13) ? [bytes.readUInt16LE(6), bytes.readUInt16LE(8)] : undefined;
}

function jpegSides(bytes: Buffer): Sides {
  let at = 2;
  while (bytes[at] === 0xff) {
    const marker = bytes.readUInt8(at + 1);
    // Three markers in the range of the frame headers are something else.
    if (marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker)) {
      const isWhole = bytes.includes('ffd9', at, 'hex');
      return isWhole ? [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)] : undefined;
    }
    at += marker === 0xff ? 1 : 2 + bytes.readUInt16BE(at + 2);
  }
  return undefined;
}

function webpSides(bytes: Buffer): Sides {
  if (bytes.length < bytes.readUInt32LE(4) + 8) return undefined;
  const form = bytes.toString('latin1', 12, 16);
  if (form === 'VP8X') return [24, 27].map((at) => bytes.readUIntLE(at, 3) + 1);
  if (form === 'VP8 ') return [26, 28].map((at) => bytes.readUInt16LE(at) & 0x3fff);
  if (form !== 'VP8L') return undefined;
  return [0, 14].map((shift) => ((bytes.readUInt32LE(21) >>> shift) & 0x3fff) + 1);
}

function imageFault(sidesOf: (bytes: Buffer) => Sides) {
  return (bytes: Buffer): string | undefined => {
    const sides = sidesOf(bytes);
    if (!sides || sides.includes(0)) return DAMAGED;
    if (Math.max(...sides) <= MOST_PIXELS_A_SIDE) return undefined;
    return `It has ${sides.join(' by ')} pixels, and a side may have ${MOST_PIXELS_A_SIDE}.`;
  };
}

function pdfFault(bytes: Buffer): string | undefined {
  const text = bytes.toString('latin1');
  if (!text.includes('%%EOF')) return DAMAGED;
  if (/\/Encrypt\s*(\d+ \d+ R|<<)/.test(text)) return 'It is encrypted.';
  // Pages that are listed in a compressed stream are missed.
  const pages = text.match(/\/Type\s*\/Page\b/g)?.length ?? 0;
  return pages > MOST_PAGES ? `It has over ${MOST_PAGES} pages.` : undefined;
}

const FORMATS = [
  { mimeType: 'image/png', start: /^\x89PNG\r\n/, faultOf: imageFault(pngSides) },
  { mimeType: 'image/jpeg', start: /^\xff\xd8\xff/, faultOf: imageFault(jpegSides) },
  { mimeType: 'image/gif', start: /^GIF8[79]a/, faultOf: imageFault(gifSides) },
  { mimeType: 'image/webp', start: /^RIFF.{4}WEBP/s, faultOf: imageFault(webpSides) },
  { mimeType: PDF, start: /^\s*%PDF-/, faultOf: pdfFault },
];

/** A file's real type, and why an API would refuse it. */
export function examine(bytes: Buffer, label: string): { mimeType: string; fault?: string } {
  if (bytes.length === 0) return { mimeType: label, fault: 'It is empty.' };
  const head = bytes.toString('latin1', 0, 16);
  const format = FORMATS.find(({ start }) => start.test(head));
  if (!format) return { mimeType: label, fault: USUAL_MEDIA.includes(label) ? DAMAGED : undefined };
  const { mimeType, faultOf } = format;
  try {
    return { mimeType, fault: faultOf(bytes) };
  } catch {
    // Its header points past its end.
    return { mimeType, fault: DAMAGED };
  }
}
