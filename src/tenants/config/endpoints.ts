import type { EndpointConfig } from "../../api/endpoints.ts";
import type { SealedEndpoint } from "../admission/admission.ts";
import type { Vault } from "../security/vault.ts";

export async function sealEndpoint(
  vault: Vault,
  name: string,
  { api_key, headers, ...config }: EndpointConfig,
): Promise<SealedEndpoint> {
  return {
    name,
    ...config,
    ...(api_key && { api_key: await vault.seal(api_key) }),
    ...(headers && {
      sealed_headers: await vault.seal(JSON.stringify(headers)),
      header_names: Object.keys(headers),
    }),
  };
}

/** With its secrets in the clear, for as long as a request takes. */
export async function openEndpoint(
  vault: Vault,
  { api_key, sealed_headers, ...config }: SealedEndpoint,
): Promise<EndpointConfig & { name: string }> {
  return {
    ...config,
    api_key: api_key && (await vault.open(api_key)),
    headers: sealed_headers && JSON.parse(await vault.open(sealed_headers)),
  };
}
