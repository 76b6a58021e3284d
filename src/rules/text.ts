const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Outside text as one bounded line that cannot steer a terminal, forge a log line or upset a database. */
export function printable(text: string, maxLength = 200): string {
  const escaped = text
    .slice(0, 2 * maxLength + 2)
    .replace(/[\t\n\r]+/g, ' ')
    .replace(UNPRINTABLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  const characters = [...escaped];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join('')}…` : escaped;
}
