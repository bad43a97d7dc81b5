// A user's Worker. The test defines DEPLOY, and MODEL is a scripted endpoint behind the AI binding.
import { createBaton } from "baton/worker";
import { createWorkersAI } from "workers-ai-provider";

const bindingOf = (env) => ({
  async run(model, inputs) {
    const body = JSON.stringify({ model, ...inputs });
    return (await fetch(`${env.MODEL}/chat/completions`, { method: "POST", body })).body;
  },
});

const llama = (env) => createWorkersAI({ binding: bindingOf(env) })("@cf/scripted");
const price = { input: 1e6, output: 2e6 };
const models = {
  1: { llama: { model: llama, price, parameters: { temperature: 0.25 } }, retired: llama },
  2: { llama, taken: llama },
};

const baton = createBaton({ models: models[DEPLOY] });
export const { Session, Tenant, Directory } = baton;
export default baton;
