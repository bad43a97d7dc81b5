import type { EndpointConfig } from "../../api/endpoints.ts";
import { invalidField } from "../../api/errors.ts";
import type { SealedEndpoint } from "../admission/admission.ts";
import type { Vault } from "../security/vault.ts";
import type { ConfigStore } from "./config-store.ts";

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

/** A misspelt fallback must be found now, and not in an outage. */
export function checkFallback(store: ConfigStore, name: string, { fallback = [] }: EndpointConfig) {
  for (const other of fallback) {
    if (other !== name && store.find("endpoint", other)) continue;
    const fault =
      other === name
        ? "an endpoint cannot fall back on itself. Name another."
        : `there is no endpoint "${other}". Save it first. For two that fall back on each other, save one without its fallback first.`;
    throw invalidField("fallback", fault);
  }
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
