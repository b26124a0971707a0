import { setTimeout as sleep } from "node:timers/promises";
import { Settings, TenonError, type Scope } from "tenon/plugin-api";
import type { ChannelCredentials } from "tenon/plugin-api/channels";
import { Terminal } from "tenon/plugin-api/cli";
import type { Ui } from "tenon/plugin-api/ui";
import { renderUnicodeCompact } from "uqr";
import { call, poll, WeChat, type Endpoint } from "./api.ts";

interface Progress {
  readonly status: string;
  readonly bot_token?: string;
  readonly baseurl?: string;
  readonly redirect_host?: string;
}

/** A bot is made by scanning a code with WeChat. */
export async function signIn(scope: Scope, ui: Ui): Promise<ChannelCredentials | undefined> {
  const { signal } = scope.use(Terminal);
  let endpoint: Endpoint = { scope, signal, baseUrl: scope.use(Settings).get(WeChat).apiUrl };
  const code = await call<{ qrcode: string; qrcode_img_content: string }>(endpoint, "get_bot_qrcode?bot_type=3", {
    local_token_list: [],
  });
  ui.show(
    `Scan this with WeChat, or open ${code.qrcode_img_content}\n${renderUnicodeCompact(code.qrcode_img_content)}`,
  );
  const query = new URLSearchParams({ qrcode: code.qrcode });
  for (;;) {
    const {
      status = "wait",
      bot_token,
      baseurl,
      redirect_host,
    } = await poll<Progress>(endpoint, `get_qrcode_status?${query}`);
    if (status === "confirmed" && bot_token)
      return { TENON_WECHAT_BOT_TOKEN: bot_token, baseUrl: baseurl || endpoint.baseUrl };
    if (status === "need_verifycode") {
      const digits = await ui.input({ title: "The number that WeChat shows", signal });
      if (!digits) return undefined;
      query.set("verify_code", digits.trim());
    } else if (status === "scaned_but_redirect" && redirect_host) {
      endpoint = { ...endpoint, baseUrl: `https://${redirect_host}` };
    } else if (status === "wait" || status === "scaned") {
      query.delete("verify_code");
      await sleep(1000, undefined, { signal });
    } else {
      throw new TenonError(`WeChat ended the sign-in: ${status}.`, {
        code: "sign_in_failed",
        remedy: "Start it again.",
      });
    }
  }
}
