// All that needs the SDK, or runs only once a server is used.
export { callTool, previewCall } from "./client/calls.ts";
export { connect } from "./client/connect.ts";
export { signIn } from "./client/sign-in.ts";
export { getPrompt } from "./client/prompts.ts";
export { listResources, readResource } from "./client/resources.ts";
