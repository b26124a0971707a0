// `hostname` is as the URL class gives it: in lower case, with an IPv6 address in brackets.

export function isLoopback(hostname: string): boolean {
  return /^(127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost)$/.test(hostname);
}

/** This machine, or one on the user's own network, going by its name or address. */
export function isLocal(hostname: string): boolean {
  const privateAddress = /^(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+){2}$|^\[f[cd]/;
  const privateName = /^[^.:]+$|\.(local|lan|internal|home\.arpa)$/;
  return isLoopback(hostname) || privateAddress.test(hostname) || privateName.test(hostname);
}
