const IN_ANY_DIRECTORY = [
  ".env",
  ".env.*",
  ".envrc",
  "*.{pem,key,p12,pfx,jks,keystore}",
  "id_{rsa,dsa,ecdsa,ed25519}{,_sk}",
  ".{netrc,pgpass,pypirc,git-credentials}",
  ".{ssh,gnupg,aws,azure,kube}{,/**}",
  ".docker/config.json",
  ".config/{gh,gcloud}{,/**}",
];

/** Globs, on absolute paths, for the files that usually hold credentials. */
export const SECRET_FILES: readonly string[] = IN_ANY_DIRECTORY.map((glob) => `/**/${glob}`);

/** Matches of those that are meant to be shared. */
export const NOT_SECRET: readonly string[] = [
  "/**/.env.{example,sample,template,dist,defaults}",
  "/**/node_modules/**",
];
