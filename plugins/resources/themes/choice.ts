import { realpathSync, watch, type FSWatcher } from "node:fs";
import { basename, dirname } from "node:path";
import { defineSetting, explain, Host, Settings, UsageError, type Scope } from "tenon/plugin-api";
import { Args } from "tenon/plugin-api/cli";
import type { Rgb, Theme, Themes } from "tenon/plugin-api/themes";
import { BUILT_IN, isLight, type ThemeMaker } from "./built-in.ts";
import { discoverThemes } from "./discover.ts";
import type { ThemeFile } from "./theme-file.ts";

const ThemeSetting = defineSetting<string>("theme");
/** An editor saves in several steps. */
const SETTLE_MS = 50;

/** Which theme is in use, and the files behind it. */
export class ThemeChoice implements Themes {
  /** One name, or `light/dark`. */
  name: string;
  readonly #known = new Map<string, ThemeMaker>(Object.entries(BUILT_IN));
  readonly #scope: Scope;
  #watchers: FSWatcher[] = [];
  #timer: NodeJS.Timeout | undefined;
  #onChange = (): void => {};

  constructor(scope: Scope) {
    this.#scope = scope;
    this.name = scope.use(Settings).get(ThemeSetting);
  }

  current(background?: Rgb): Theme {
    const [light = "", dark = light] = this.name.split("/");
    return (this.#known.get(isLight(background) ? light : dark) ?? BUILT_IN.system)(background);
  }

  async follow(scope: Scope, onChange: () => void): Promise<void> {
    this.#onChange = onChange;
    scope.onDispose(() => this.#watch([]));
    const isBuiltIn = this.name.split("/").every((name) => this.#known.has(name));
    if (!isBuiltIn || scope.use(Args).has("theme")) await this.#reload();
  }

  async names(): Promise<string[]> {
    await this.#discover();
    return [...this.#known.keys()];
  }

  async use(name: string): Promise<void> {
    const files = await this.#discover();
    const names = name.split("/");
    if (names.length > 2 || !names.every((each) => this.#known.has(each))) {
      const remedy = `Choose from ${[...this.#known.keys()].join(", ")}.`;
      throw new UsageError(`There is no theme "${name}".`, { code: "unknown_theme", remedy });
    }
    this.name = name;
    this.#watch(files.filter((file) => names.includes(file.name)));
    this.#onChange();
  }

  #reload(): Promise<void> {
    return this.use(this.name).catch((error: unknown) => this.#scope.use(Host).warn(explain(error), error));
  }

  /** A theme whose file has become invalid keeps its last good colours. */
  async #discover(): Promise<ThemeFile[]> {
    const files = await discoverThemes(this.#scope);
    for (const { name, make } of files) this.#known.set(name, make);
    return files;
  }

  #watch(files: readonly ThemeFile[]): void {
    for (const watcher of this.#watchers) watcher.close();
    this.#watchers = files.map(({ path }) => {
      const real = realpathSync(path);
      return watch(dirname(real), { persistent: false }, (_, changed) => {
        if (changed !== basename(real)) return;
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => void this.#discover().then(this.#onChange, () => {}), SETTLE_MS).unref();
      });
    });
  }
}
