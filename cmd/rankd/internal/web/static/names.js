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

export const textOf = (id) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(unescape(id));

const letterEscapes = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\", '"': '"' };
const piece = /\\x([\da-fA-F]{2})|\\(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|\\([abfnrtv\\"])|([^\\"]+)/gy;

// idOfTyped reads a name in quotes as the page shows it. Any other text stands for itself.
export function idOfTyped(text) {
  const inner = text.match(/^"(.*)"$/s)?.[1];
  const pieces = [...(inner ?? "").matchAll(piece)];
  if (pieces.map(([whole]) => whole).join("") !== inner) return idOf(text);
  return pieces.map(([, byte, point, letter, plain]) => {
    if (byte) return escape([parseInt(byte, 16)]);
    return idOf(point ? String.fromCodePoint(parseInt(point.slice(1), 16)) : (plain ?? letterEscapes[letter]));
  }).join("");
}

const emoji = /\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?(?:\u200d\p{Extended_Pictographic}[\ufe0f\p{Emoji_Modifier}]?)*/u;
const invisible = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]/u;
const emojiOrInvisible = new RegExp(`(${emoji.source})|${invisible.source}`, "gu");

function escapeCharacter(character) {
  const letter = Object.keys(letterEscapes).find((known) => letterEscapes[known] === character);
  const digits = character.codePointAt(0).toString(16);
  return `\\${letter ?? (digits.length > 4 ? `U${digits.padStart(8, "0")}` : `u${digits.padStart(4, "0")}`)}`;
}

// typedOf is the inverse of idOfTyped. It quotes a name that an input would change or hide a part of.
export function typedOf(id) {
  const text = textOf(id);
  const reveal = (plain) => (text === text.normalize()
    ? plain.replace(emojiOrInvisible, (character, whole) => whole ?? escapeCharacter(character))
    : plain.replace(/[^ -~]/gu, escapeCharacter));
  if (idOf(text) !== id) {
    const bytes = String.fromCharCode(...unescape(id)).replace(/["\\]/g, "\\$&");
    return `"${bytes.replace(/[^ -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`)}"`;
  }
  return /^$|^[" ]| $/.test(text) || reveal(text) !== text ? `"${reveal(text.replace(/["\\]/g, "\\$&"))}"` : text;
}
