const IN_ANY_DIRECTORY = [
  ".env",
  ".env.*",
  "*.env",
  ".envrc",
  ".dev.vars",
  "*.{pem,key,p12,pfx,ppk,jks,keystore}",
  "id_{rsa,dsa,ecdsa,ed25519}{,_sk}",
  ".{netrc,pgpass,pypirc,git-credentials,vault-token}",
  ".{ssh,gnupg,aws,kube}{,/**}",
  ".docker/config.json",
  ".config/{gh,gcloud}{,/**}",
];

/** Globs, on absolute paths, for the files that usually hold credentials. Case is to be ignored. */
export const SECRET_FILES: readonly string[] = IN_ANY_DIRECTORY.map((glob) => `/**/${glob}`);

/** Relative to the home directory. In a project, files with these names are ordinary configuration. */
export const SECRET_AT_HOME: readonly string[] = [
  ".npmrc",
  ".yarnrc.yml",
  ".azure{,/**}",
  ".cargo/credentials{,.toml}",
  ".gem/credentials",
  ".m2/settings.xml",
  ".gradle/gradle.properties",
  ".config/git/credentials",
  ".terraform.d/credentials.tfrc.json",
  ".{bash,zsh}_history",
];

/** Matches of those that are meant to be shared, and that builds and tests need. */
export const NOT_SECRET: readonly string[] = [
  "/**/.env{,.*}.{example,sample,template,dist,defaults}",
  "/**/{example,sample,template}.env",
  "/**/.env.d.ts",
  "/**/{ca,cacert,ca-bundle,cert,chain,fullchain,public}.pem",
  "/**/debug.keystore",
  "/**/{testdata,fixtures}/**/*.{pem,key,p12,pfx,jks}",
  "/**/{node_modules,site-packages,dist-packages}/**",
  "/etc/ssl/certs/**",
];
