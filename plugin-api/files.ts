import { defineService } from "./tokens.ts";

export interface FileInfo {
  /** `other` is a FIFO, socket or device, which must not be read. */
  readonly kind: "file" | "directory" | "other";
  readonly size: number;
  /** Opaque; changes when the content does. */
  readonly version: string;
}

export interface FileState {
  readonly bytes: Buffer;
  readonly version: string;
}

/** How tools reach files. A session can override it, for an editor's unsaved buffers, say. */
export interface Files {
  /** Set by an override: the files as they are on disk, for a sweep that must not ask about each one. */
  readonly saved?: Files;
  /**
   * The real path that a typed one means, whether or not it exists yet. Resolves `~`, `cwd` and
   * links, and finds a name that differs only in Unicode form if just one does.
   */
  resolve(path: string, cwd: string): Promise<string>;
  /** Nothing if the path does not exist. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Up to `length` bytes from `start`. Fewer means that the file ends there. */
  read(path: string, start: number, length: number): Promise<Buffer>;
  list(path: string): Promise<{ readonly name: string; readonly isDirectory: boolean }[]>;
  /**
   * Replaces a file with what `change` returns, one change to a file at a time, creating parents. The
   * mode survives, and if anything fails the old content stays whole. Resolves to the new version.
   */
  update(path: string, change: (current: FileState | undefined) => Buffer): Promise<string>;
}

export const Files = defineService<Files>("files");
