import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import sharp from "sharp";

export const SCHEMES = {
  dark: {
    background: "#17191e",
    foreground: "#dcdfe4",
    ansi: "17191e e06c75 98c379 e5c07b 61afef c678dd 56b6c2 dcdfe4 5c6370",
  },
  light: {
    background: "#fdfdfc",
    foreground: "#24292f",
    ansi: "24292f cf222e 116329 8a6500 0969da 8250df 1b7c83 6e7781 57606a",
  },
};

const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [9, 18, 14];

function cellHtml(cell, scheme, isCursor: boolean): string {
  const colour = (value, isRgb, isDefault, otherwise) =>
    isDefault
      ? otherwise
      : `#${isRgb ? value.toString(16).padStart(6, "0") : scheme.ansi.split(" ")[value > 8 ? value - 8 : value]}`;
  const colours = [
    colour(cell.getFgColor(), cell.isFgRGB(), cell.isFgDefault(), scheme.foreground),
    colour(cell.getBgColor(), cell.isBgRGB(), cell.isBgDefault(), scheme.background),
  ];
  const [ink, paper] = cell.isInverse() ? colours.toReversed() : colours;
  const style = [
    `width:${cell.getWidth() * CELL_WIDTH}px;color:${ink};background:${paper}`,
    cell.isBold() && "font-weight:bold",
    cell.isItalic() && "font-style:italic",
    cell.isUnderline() && "text-decoration:underline",
    isCursor && `box-shadow:inset 2px 0 ${scheme.foreground}`,
  ];
  return `<span style="${style.filter(Boolean).join(";")}">${cell.getChars().replace("&", "&amp;").replace("<", "&lt;")}</span>`;
}

/** Draws an emulator's screen as a page, and has Chromium take its picture. */
export async function savePicture(terminal, scheme, scratch: string, file: string): Promise<void> {
  const { cols, rows, buffer } = terminal.emulator;
  const cursor = terminal.cursor();
  const lines = Array.from({ length: rows }, (_, row) => {
    const line = buffer.active.getLine(buffer.active.baseY + row);
    const cells = Array.from({ length: cols }, (_, column) =>
      cellHtml(
        line.getCell(column),
        scheme,
        terminal.isCursorShown() && row === cursor.row && column === cursor.column,
      ),
    );
    return `<div>${cells.join("")}</div>`;
  });
  const css = `body{margin:${MARGIN}px;background:${scheme.background};font:15px/${CELL_HEIGHT}px "DejaVu Sans Mono",monospace}
    div{display:flex;height:${CELL_HEIGHT}px}span{flex:none;white-space:pre}`;
  writeFileSync(`${scratch}/page.html`, `<meta charset="utf-8"><style>${css}</style>${lines.join("")}`);
  const [width, height] = [cols * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN];
  const flags = [
    "--headless",
    "--no-sandbox",
    "--hide-scrollbars",
    "--disable-lcd-text",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
  ];
  const places = [
    `--user-data-dir=${scratch}/chromium`,
    `--screenshot=${scratch}/page.png`,
    `file://${scratch}/page.html`,
  ];
  execFileSync(process.env.CHROMIUM ?? "chromium", [...flags, `--window-size=${width},${height + 200}`, ...places], {
    stdio: "ignore",
  });
  await sharp(`${scratch}/page.png`)
    .extract({ left: 0, top: 0, width, height })
    .png({ palette: true, dither: 0 })
    .toFile(file);
}
