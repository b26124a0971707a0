/** The audit id of each architecture, and the numbers of its system calls. */
const ARCHITECTURES: Readonly<Record<string, Calls | undefined>> = {
  x64: { id: 0xc000003e, socket: 41, socketpair: 53, clone: 56, unshare: 272, keyring: [248, 249, 250] },
  arm64: { id: 0xc00000b7, socket: 198, socketpair: 199, clone: 220, unshare: 97, keyring: [217, 218, 219] },
};

interface Calls {
  readonly id: number;
  readonly socket: number;
  readonly socketpair: number;
  readonly clone: number;
  readonly unshare: number;
  readonly keyring: readonly number[];
}

/** Classic BPF: the operation, how many instructions to skip if true and if false, and the operand. */
type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];

const [IO_URING_SETUP, CLONE3, X32_CALLS, CLONE_NEWUSER] = [425, 435, 0x40000000, 0x10000000];
const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const mask = (bits: number): Instruction => [0x54, 0, 0, bits];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const NOT_PERMITTED: Instruction = [0x06, 0, 0, 0x00050001];
const NOT_IMPLEMENTED: Instruction = [0x06, 0, 0, 0x00050026];
const when = (value: number, ...body: Instruction[]): Instruction[] => [[0x15, 0, body.length, value], ...body];
const allowOnly = (...values: number[]): Instruction[] => [
  ...values.flatMap((value) => when(value, ALLOW)),
  NOT_PERMITTED,
];

/** The filter for bubblewrap's `--seccomp`, or nothing on a processor that it does not know. */
export function seccompFilter(): Buffer | undefined {
  const calls = ARCHITECTURES[process.arch];
  if (!calls) return undefined;
  // A pair of datagram sockets can still send to any path.
  const pairs = [load(SECOND_ARGUMENT), mask(SOCK_TYPE_MASK), ...allowOnly(SOCK_STREAM, SOCK_SEQPACKET)];
  const program: Instruction[] = [
    load(ARCHITECTURE),
    [0x15, 1, 0, calls.id],
    NOT_IMPLEMENTED,
    load(NUMBER),
    [0x35, 0, 1, X32_CALLS],
    NOT_IMPLEMENTED,
    ...when(calls.socket, load(FIRST_ARGUMENT), ...allowOnly(AF_INET, AF_INET6, AF_NETLINK)),
    ...when(calls.socketpair, ...pairs),
    // A new user namespace would give capabilities back.
    ...[calls.clone, calls.unshare].flatMap((call) =>
      when(call, load(FIRST_ARGUMENT), mask(CLONE_NEWUSER), ...allowOnly(0)),
    ),
    // A filter cannot see what the first two do. Programs fall back on the older calls.
    ...[IO_URING_SETUP, CLONE3, ...calls.keyring].flatMap((call) => when(call, NOT_IMPLEMENTED)),
    ALLOW,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([ifTrue, ifFalse], index * 8 + 2);
    bytes.writeUInt32LE(operand, index * 8 + 4);
  }
  return bytes;
}
