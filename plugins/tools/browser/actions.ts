import type { Locator, Page } from "playwright-core";
import type { Scope } from "tenon/plugin-api";
import { Images } from "tenon/plugin-api/images";
import { pageOf } from "tenon/plugin-api/kit/pages";
import { webUrl } from "tenon/plugin-api/kit/routes";
import type { ToolOutput } from "tenon/plugin-api/tools";

export interface Step extends Partial<Readonly<Record<"url" | "target" | "text" | "key" | "code", string>>> {
  readonly action: "navigate" | "snapshot" | "click" | "fill" | "press" | "text" | "eval" | "wait" | "screenshot";
  readonly offset?: number;
}

/** For an element to appear. */
const WAIT = { timeout: 10_000 };

export function required(step: Step, name: "url" | "target" | "text" | "key" | "code"): string {
  const value = step[name];
  if (value === undefined) throw new Error(`${step.action} needs ${name}.`);
  return value;
}

const locate = (page: Page, target: string): Locator =>
  page.locator(/^(f\d+)?e\d+$/.test(target) ? `aria-ref=${target}` : target);

async function outline(page: Page, offset?: number): Promise<string> {
  // A slow image is no reason to say nothing.
  await page.waitForLoadState("load", { timeout: 3000 }).catch(() => {});
  return `${page.url()}\nTitle: ${await page.title()}\n${pageOf(await page.ariaSnapshot({ mode: "ai" }), offset)}`;
}

async function fill(field: Locator, text: string): Promise<void> {
  const isChoice = await field.evaluate((element) => element.tagName === "SELECT", undefined, WAIT);
  await (isChoice ? field.selectOption(text, WAIT) : field.fill(text, WAIT));
}

/** `shown` is the page to describe afterwards, which is another one if the step opened it. */
export async function act(step: Step, shown: () => Page, scope: Scope): Promise<ToolOutput> {
  const page = shown();
  const element = step.target ? locate(page, step.target) : undefined;
  switch (step.action) {
    case "navigate": {
      const response = await page.goto(webUrl(required(step, "url")).href, { waitUntil: "domcontentloaded" });
      const status = response?.status() ?? 200;
      return { text: `${status >= 400 ? `Status ${status}: ` : ""}${await outline(page)}`, isError: status >= 400 };
    }
    case "snapshot":
      return { text: await outline(page, step.offset) };
    case "text":
      return { text: pageOf(await (element ?? page.locator("body")).innerText(WAIT), step.offset) };
    case "eval": {
      const value: unknown = await page.evaluate(required(step, "code"));
      return { text: value === undefined ? "undefined" : JSON.stringify(value) };
    }
    case "screenshot": {
      const bytes = await (element ? element.screenshot(WAIT) : page.screenshot());
      return { text: page.url(), images: [await (await scope.load(Images)).attach(bytes)] };
    }
    case "click": {
      const button = locate(page, required(step, "target"));
      // The click itself waits for any navigation, and so for the user's answer about its host.
      await button.click({ ...WAIT, trial: true });
      await button.click();
      break;
    }
    case "fill":
      await fill(locate(page, required(step, "target")), required(step, "text"));
      break;
    case "press":
      await element?.focus(WAIT);
      await (element ?? page.keyboard).press(required(step, "key"));
      break;
    case "wait":
      await (element ?? page.getByText(required(step, "text"))).filter({ visible: true }).first().waitFor(WAIT);
      break;
  }
  return { text: await outline(shown()) };
}
