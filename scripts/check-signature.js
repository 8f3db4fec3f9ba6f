// `check-signature.js FILE` fails unless a Mach-O file's ad-hoc signature matches its pages. macOS
// on arm64 kills a process that loads one whose signature is missing or stale.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';

const LC_CODE_SIGNATURE = 0x1d;
const CODE_DIRECTORY = 0xfade0c02;
const HEADER_BYTES = 32;

const file = readFileSync(process.argv[2] ?? '');
const endOfCommands = HEADER_BYTES + file.readUInt32LE(20);
let command = HEADER_BYTES;
while (command < endOfCommands && file.readUInt32LE(command) !== LC_CODE_SIGNATURE)
  command += file.readUInt32LE(command + 4);
assert(command < endOfCommands, 'The file has no signature.');

// Unlike the rest of the file, a signature is big-endian. Its first entry is the code directory.
const signedBytes = file.readUInt32LE(command + 8);
const directory = file.subarray(signedBytes + file.readUInt32BE(signedBytes + 16));
assert.equal(directory.readUInt32BE(0), CODE_DIRECTORY, 'The signature has no code directory.');
assert.equal(directory.readUInt32BE(32), signedBytes, 'The signature leaves out part of the file.');

const pageBytes = 2 ** directory.readUInt8(39);
const hashes = directory.subarray(directory.readUInt32BE(16));
for (let page = 0; page * pageBytes < signedBytes; page++) {
  const bytes = file.subarray(page * pageBytes, Math.min((page + 1) * pageBytes, signedBytes));
  const hash = createHash('sha256').update(bytes).digest();
  const signed = hashes.subarray(page * hash.length, (page + 1) * hash.length);
  assert(hash.equals(signed), `The signature does not match page ${page}.`);
}
