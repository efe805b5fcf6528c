// A key or a member is any bytes. The page holds it as an ID: those bytes, escaped exactly as Go's
// url.QueryEscape does it. So two names are the same if their IDs are.

function escape(bytes) {
  return Array.from(bytes, (byte) => {
    const character = String.fromCharCode(byte);
    if (/[\w.~-]/.test(character)) return character;
    return character === " " ? "+" : `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  }).join("");
}

function unescape(escaped) {
  const pieces = escaped.replaceAll("+", " ").split(/%([0-9a-f]{2})/i);
  return Uint8Array.from(pieces.flatMap((piece, i) => (i % 2 ? parseInt(piece, 16) : [...new TextEncoder().encode(piece)])));
}

export const idOf = (text) => escape(new TextEncoder().encode(text));

// normalID accepts any way of escaping, as in a link that someone has written by hand.
export const normalID = (escaped) => escape(unescape(escaped));

export const textOf = (id) => new TextDecoder().decode(unescape(id));
