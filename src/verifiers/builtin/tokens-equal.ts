/** Each byte is read as one character, so Unicode spaces and a byte-order mark stay inside their tokens. */
const tokensOf = (bytes: Buffer): string[] =>
  bytes
    .toString('latin1')
    .split(/[\t-\r ]+/)
    .filter(Boolean);

/** The judge `rust-exact-token-v1`: the same tokens, between any runs of ASCII white space. */
export function tokensEqual(output: Buffer, expected: Buffer): boolean {
  return tokensOf(output).join(' ') === tokensOf(expected).join(' ');
}
