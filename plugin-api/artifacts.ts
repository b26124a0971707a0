/** A file that the model has published, as `GET /api/artifacts` lists it. */
export interface Artifact {
  readonly id: string;
  /** A file name, whose ending says what it is. */
  readonly name: string;
  readonly size: number;
  readonly sessionId: string;
  /** Unix milliseconds. */
  readonly createdAt: number;
}
