import type { EndpointConfig } from "../api/endpoints.ts";
import type { SealedEndpoint } from "./admission.ts";
import type { Vault } from "./vault.ts";

export async function sealEndpoint(
  vault: Vault,
  name: string,
  { api_key, ...config }: EndpointConfig,
): Promise<SealedEndpoint> {
  return { name, ...config, ...(api_key && { api_key: await vault.seal(api_key) }) };
}
