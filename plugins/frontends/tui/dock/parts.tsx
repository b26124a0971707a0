import { Box, Text } from "ink";
import type { ReactElement, ReactNode } from "react";
import type { Colour } from "tenon/plugin-api/themes";
import type { Look } from "../draw/look.ts";
import { inkColour } from "../draw/palette.ts";
import { band, clip, pad, singleRow } from "../draw/rows.ts";
import widthOf from "../draw/width.ts";

/** The cells that a frame's border and padding take from each row. */
export const FRAME_CELLS = 4;

/** Rows that already fit. */
export function Rows({ rows }: { readonly rows: readonly string[] }): ReactElement | null {
  return rows.length > 0 ? <Text wrap="truncate">{rows.map((row) => row || " ").join("\n")}</Text> : null;
}

export function Framed({ colour, children }: { readonly colour: Colour; readonly children: ReactNode }): ReactElement {
  return (
    <Box flexDirection="column" borderStyle="round" borderColor={inkColour(colour)} paddingX={1}>
      {children}
    </Box>
  );
}

export function Hints({
  hints,
  look,
}: {
  readonly hints: readonly (readonly [key: string, does: string])[];
  readonly look: Look;
}): ReactElement {
  const { paint } = look;
  return (
    <Box flexWrap="wrap" columnGap={2}>
      {hints.map(([key, does]) => (
        <Text key={key} wrap="truncate">
          {`${paint.muted(key)} ${paint.dim(does)}`.trim()}
        </Text>
      ))}
    </Box>
  );
}

export interface Listed {
  readonly label: string;
  readonly detail?: string | undefined;
  readonly depth?: number;
}

/** The items around the selected one, with their details in a column. */
export function ItemList(props: {
  readonly items: readonly Listed[];
  readonly selected: number | undefined;
  readonly height: number;
  readonly look: Look;
}): ReactElement {
  const {
    items,
    selected,
    height,
    look: { paint, width },
  } = props;
  const top = Math.max(0, Math.min((selected ?? 0) - (height >> 1), items.length - height));
  const visible = items.slice(top, top + height);
  const shallowest = Math.min(...visible.map(({ depth = 0 }) => depth));
  const labels = visible.map(
    ({ label, depth = 0 }) =>
      " ".repeat(Math.min(2 * (depth - shallowest), width >> 2)) + singleRow(label.slice(0, 2 * width)),
  );
  const details = visible.map(({ detail = "" }) => singleRow(detail.slice(0, 2 * width)));
  const detailWidth = Math.min(Math.max(0, ...details.map(widthOf)), Math.floor(width * 0.45));
  const column = Math.min(Math.max(0, ...labels.map(widthOf)), width - 2 - (detailWidth && detailWidth + 2));
  const rows = labels.map((label, index) => {
    const isSelected = top + index === selected;
    const name = details[index] ? pad(clip(label, column), column) : label;
    const row = clip(
      `${isSelected ? paint.accent(`❯ ${paint.bold(name)}`) : `  ${name}`}${details[index] ? `  ${paint.muted(details[index])}` : ""}`,
      width,
    );
    return isSelected ? band(row, width, paint.selectedBg) : row;
  });
  return <Rows rows={rows} />;
}
