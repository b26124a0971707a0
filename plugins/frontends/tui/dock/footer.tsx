import { Box, Text } from "ink";
import type { ReactElement } from "react";
import type { Look } from "../draw/look.ts";
import { singleRow } from "../draw/rows.ts";
import type { Facts } from "./facts.ts";

export interface FooterProps {
  readonly facts: Facts | undefined;
  /** One row for each item that plugins have placed. */
  readonly status: readonly string[];
  readonly look: Look;
}

function usage({ contextUsed, cost }: Facts, { paint }: Look): string[] {
  const tone = contextUsed >= 0.9 ? paint.error : contextUsed >= 0.7 ? paint.warning : paint.muted;
  return [
    tone(`${Math.round(contextUsed * 100)}% context`),
    cost > 0 ? paint.muted(`$${cost.toFixed(cost < 0.1 ? 3 : 2)}`) : "",
  ];
}

/** One row if it fits. The directory gives way first. */
export function Footer({ facts, status, look }: FooterProps): ReactElement {
  const { paint } = look;
  const model = facts && paint.text(singleRow(facts.model)) + (facts.thinking ? paint.muted(` ${facts.thinking}`) : "");
  const items = [model, ...status, ...(facts ? usage(facts, look) : [])].filter(Boolean);
  const place =
    facts && paint.dim(singleRow(facts.directory)) + (facts.branch ? paint.muted(` (${singleRow(facts.branch)})`) : "");
  return (
    <Box paddingX={2} columnGap={1} flexWrap="wrap" minHeight={1}>
      {items.map((item, index) => (
        <Text key={index} wrap="truncate">
          {index > 0 ? `${paint.dim("·")} ${item}` : item}
        </Text>
      ))}
      <Box flexGrow={1} flexBasis={12} paddingLeft={1} justifyContent="flex-end">
        <Text wrap="truncate-start">{place}</Text>
      </Box>
    </Box>
  );
}
