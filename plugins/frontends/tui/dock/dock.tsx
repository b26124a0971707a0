// All that is under the transcript: widgets, the editor or a dialog, and the footer.
import { Box, Text } from "ink";
import type { ReactElement } from "react";
import type { Dialog } from "../dialogs/queue.ts";
import { narrower, type Look } from "../draw/look.ts";
import { inkColour } from "../draw/palette.ts";
import { plural } from "../draw/rows.ts";
import type { Composer } from "../editor/composer.ts";
import { Footer, type FooterProps } from "./footer.tsx";
import { FRAME_CELLS, Framed, ItemList, Rows } from "./parts.tsx";
import { fitted } from "./slots.ts";

export interface DockProps {
  readonly look: Look;
  /** The most rows that it may take. */
  readonly height: number;
  readonly composer: Composer;
  readonly placeholder: string;
  readonly dialog: Dialog | undefined;
  readonly above: readonly string[];
  readonly below: readonly string[];
  readonly footer: Omit<FooterProps, "look"> | undefined;
}

const MENU_ROWS = 8;

function Editor({ composer: { field, menu }, look, height, placeholder }: DockProps): ReactElement {
  const { paint } = look;
  const width = look.width - FRAME_CELLS - 2;
  const { rows, hidden } = field.draw({ width, height: Math.max(1, Math.floor(height / 3)), paint, placeholder });
  const isShell = field.text.startsWith("!");
  return (
    <>
      {menu && (
        <Box paddingX={2}>
          <ItemList
            items={menu.items}
            selected={menu.selected}
            height={Math.min(MENU_ROWS, Math.ceil(height / 3))}
            look={narrower(look, 4)}
          />
        </Box>
      )}
      <Framed colour={paint.theme[isShell ? "bashMode" : "border"]}>
        <Box columnGap={1}>
          <Text>{paint.bold(isShell ? paint.bashMode("$") : paint.accent("❯"))}</Text>
          <Rows rows={hidden > 0 ? [...rows, paint.dim(`… ${plural(hidden, "more line")}`)] : rows} />
        </Box>
      </Framed>
    </>
  );
}

export function Dock(props: DockProps): ReactElement {
  const { look, height, dialog, composer, footer } = props;
  const widgets = (rows: readonly string[]): ReactElement => (
    <Box paddingX={2}>
      <Rows rows={dialog || composer.menu ? [] : fitted(rows, Math.floor(height / 4), look)} />
    </Box>
  );
  return (
    <Box flexDirection="column" width={look.width}>
      {widgets(props.above)}
      {dialog ? (
        <Framed colour={look.paint.theme.accent}>{dialog.draw(narrower(look, FRAME_CELLS), height - 3)}</Framed>
      ) : (
        <Editor {...props} />
      )}
      {widgets(props.below)}
      {footer && <Footer {...footer} look={look} />}
    </Box>
  );
}

export function Pane({
  rows,
  height,
  look,
}: {
  readonly rows: readonly string[];
  readonly height: number;
  readonly look: Look;
}): ReactElement {
  return (
    <Box
      width={look.width}
      height={height}
      paddingX={1}
      paddingTop={1}
      borderStyle="single"
      borderColor={inkColour(look.paint.theme.border)}
      borderTop={false}
      borderRight={false}
      borderBottom={false}
    >
      <Rows rows={fitted(rows, height - 1, look)} />
    </Box>
  );
}
