import { defineService } from "./tokens.ts";

export interface Recollection {
  readonly id: string;
  readonly text: string;
  /** `user` holds in every project. */
  readonly scope: "project" | "user";
  /** Unix milliseconds. */
  readonly createdAt: number;
}

/** Facts that outlive a session. `project` is a project's root: each method covers its facts and the user's. */
export interface Memory {
  /** Telling the same fact again gives the first one back. */
  remember(project: string, fact: Pick<Recollection, "text" | "scope">): Promise<Recollection>;
  /** The best matches first. */
  recall(project: string, query: string, limit: number): Promise<Recollection[]>;
  /** The newest first. It is asked before each prompt, so it must be quick. */
  list(project: string, limit?: number): Promise<Recollection[]>;
  /** Resolves to what was forgotten, if there was such a fact. */
  forget(project: string, id: string, scope?: Recollection["scope"]): Promise<Recollection | undefined>;
}

export const Memory = defineService<Memory>("memory");

export interface Passage {
  readonly base: string;
  readonly path: string;
  readonly line: number;
  readonly text: string;
}

export interface KnowledgeBase {
  readonly name: string;
  readonly directory: string;
  readonly scope: Recollection["scope"];
  readonly files: number;
}

/** Named folders of documents. The files are the truth: each search first takes in what has changed. */
export interface Knowledge {
  add(project: string, base: Omit<KnowledgeBase, "files">): Promise<KnowledgeBase>;
  list(project: string): Promise<KnowledgeBase[]>;
  /** `hides` says which files the asker may not read. */
  search(project: string, query: string, limit: number, hides?: (path: string) => boolean): Promise<Passage[]>;
  /** Drops the index, and resolves to whether there was one. */
  remove(project: string, name: string): Promise<boolean>;
}

export const Knowledge = defineService<Knowledge>("knowledge");
