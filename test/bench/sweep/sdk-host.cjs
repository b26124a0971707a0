// A program that embeds tenon. Its arguments are the SDK's file, a prompt and tenon's flags.
const [sdk, prompt, ...args] = process.argv.slice(2);

void require(sdk)
  .createAgent({ args })
  .then(async (agent) => {
    process.stdout.write((await agent.prompt(prompt)).text);
    await agent.close();
  });
