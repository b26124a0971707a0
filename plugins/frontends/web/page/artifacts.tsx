import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Artifact } from "tenon/plugin-api/artifacts";
import { call, dataUrlOf, request } from "./api.ts";
import { attempt, chatLink, refresh, useLoaded } from "./hooks.ts";
import { ConfirmDelete, Empty, Header, Icon, IconButton } from "./parts.tsx";
import { Code, extensionOf, Markdown } from "./views.tsx";

const POLL_MS = 3000;
const MAX_TEXT_BYTES = 2 ** 20;
const IMAGE_TYPES = new Map(
  Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", avif: "avif", svg: "svg+xml" }),
);

/** For these, a browser may look up a host or connect to it even where the page's policy forbids the request. */
const REACHES_OUT = /<(?:link|meta|base|i?frame|fencedframe|object|embed)(?=[\s/>])/gi;

const bytes = new Intl.NumberFormat("en", { notation: "compact", style: "unit", unit: "byte", unitDisplay: "narrow" });

const contentOf = async ({ id }: Artifact): Promise<Blob> => (await request(`GET /api/artifacts/${id}`)).blob();

/** An image cannot run script or load anything, an SVG included. A frame with an empty sandbox has no script and no origin. */
async function previewOf(artifact: Artifact): Promise<VNode> {
  const [{ name }, extension, blob] = [artifact, extensionOf(artifact.name), await contentOf(artifact)];
  const imageType = IMAGE_TYPES.get(extension);
  if (imageType)
    return <img class="picture" alt={name} src={await dataUrlOf(new Blob([blob], { type: `image/${imageType}` }))} />;
  if (/^html?$/.test(extension)) {
    const html = (await blob.text()).replace(REACHES_OUT, "<wbr");
    return <iframe title={name} sandbox="" srcdoc={`<base target="_blank">${html}`} />;
  }
  const text = blob.size <= MAX_TEXT_BYTES ? await blob.text() : undefined;
  if (text === undefined || text.includes("\0") || extension === "pdf")
    return (
      <Empty title="No preview">
        <p>Download it to open it.</p>
      </Empty>
    );
  return (
    <div class="panel">
      {/^(md|markdown)$/.test(extension) ? <Markdown text={text} /> : <Code text={text} language={extension} />}
    </div>
  );
}

async function download(artifact: Artifact): Promise<void> {
  const href = URL.createObjectURL(await contentOf(artifact));
  Object.assign(document.createElement("a"), { href, download: artifact.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function Viewer({ artifact }: { artifact: Artifact }): VNode {
  const [preview, setPreview] = useState<VNode>();
  const [isAsking, setAsking] = useState(false);
  useEffect(() => attempt(previewOf(artifact).then(setPreview)), []);
  async function remove(): Promise<void> {
    await call(`DELETE /api/artifacts/${artifact.id}`);
    location.replace("#/artifacts");
    refresh();
  }
  return (
    <>
      <Header title={artifact.name}>
        <a class="button" href={chatLink(artifact.sessionId)}>
          Its session
        </a>
        <IconButton icon="save" label="Download" onClick={() => attempt(download(artifact))} />
        <IconButton icon="trash" label="Delete the artifact" onClick={() => setAsking(true)} />
      </Header>
      <div class="page">{preview}</div>
      {isAsking && (
        <ConfirmDelete name={artifact.name} onDelete={() => attempt(remove())} onClose={() => setAsking(false)} />
      )}
    </>
  );
}

export function Artifacts({ id }: { id: string | undefined }): VNode {
  const { data: artifacts, error } = useLoaded<Artifact[]>("/api/artifacts", POLL_MS);
  const opened = artifacts?.find((artifact) => artifact.id === id);
  if (opened) return <Viewer key={id} artifact={opened} />;
  return (
    <>
      <Header title="Artifacts" />
      <div class="page">
        {error && <p class="banner">{error}</p>}
        {artifacts?.length === 0 && (
          <Empty title="No artifacts">
            <p>Ask for a report, a chart or any other file to be published.</p>
          </Empty>
        )}
        <div class="tiles">
          {artifacts?.map(({ id: each, name, size, createdAt }) => (
            <a key={each} class="panel artifact" href={`#/artifacts/${each}`}>
              <Icon name={IMAGE_TYPES.has(extensionOf(name)) ? "image" : "file"} />
              <b>{name}</b>
              <small>
                {bytes.format(size)} ·{" "}
                {new Date(createdAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
              </small>
            </a>
          ))}
        </div>
      </div>
    </>
  );
}
