import { sep } from "node:path";
import { API_VERSION, explain, Host, type FoundPlugin, type LocalPlugin, type Origin } from "tenon/plugin-api";
import { ResourceSources } from "tenon/plugin-api/resources";
import type { Options } from "./entries.ts";
import { passes } from "./filters.ts";

/** One plugin or resource. Its paths start at the package's directory. */
export interface Part {
  /** The name of the filter that applies to it: `plugins`, `skills` and so on. */
  readonly kind: string;
  readonly path: string;
  /** As in `ResourcePath`. */
  readonly folders?: readonly string[];
  readonly plugin?: Omit<LocalPlugin, "source">;
}

export interface Contents {
  readonly name: string;
  readonly version: string;
  readonly parts: readonly Part[];
}

export interface Package extends Contents {
  readonly directory: string;
  /** Throws if its bytes are no longer those that were installed or pinned. */
  readonly verify?: () => Promise<void>;
}

export const isSelected = ({ kind, path }: Part, filters: readonly Options[]): boolean =>
  filters.every((options) => passes(path, options[kind] as string[] | undefined));

/** The package's plugins and, if it has resources, one more that hands them to their owners. */
export function pluginsOf({ name, directory, verify }: Package, parts: readonly Part[], origin: Origin): FoundPlugin[] {
  const inside = (path: string): string => (path === "." ? directory : `${directory}${sep}${path}`);
  let verified: Promise<void> | undefined;
  const common = { packaged: true, verify: verify && (() => (verified ??= verify())) };
  const plugins = parts.flatMap(({ path, plugin }): FoundPlugin[] =>
    plugin ? [{ ...plugin, ...common, source: inside(path), main: plugin.main && inside(plugin.main) }] : [],
  );
  const resources = parts.filter(({ plugin }) => !plugin);
  // Plugins' sources are protected from the model, and a file added to a local package would be run.
  const isOpen = !verify && !plugins.some(({ source }) => source === directory);
  if (resources.length === 0 && !isOpen) return plugins;
  const id = `${name}/resources`;
  const contributes = { [ResourceSources.name]: [id] };
  const handOver: FoundPlugin = {
    packaged: true,
    source: isOpen ? directory : `package:${directory}`,
    manifest: { id, apiVersion: API_VERSION, description: `The resources of ${name}`, contributes },
    main: undefined,
    bare: false,
    run(ctx) {
      ctx.contribute(ResourceSources, id, async (kind, scope) => {
        const wanted = resources.filter((part) => part.kind === kind);
        try {
          if (wanted.length > 0) await common.verify?.();
        } catch (error) {
          scope.use(Host).warn(explain(error), error);
          return [];
        }
        return wanted.map(({ path, folders }) => ({ path: inside(path), folders, origin, source: name }));
      });
    },
  };
  return [...plugins, handOver];
}
