// The built Worker, with a stand-in for the HTTPS host of a client's metadata document.
import product from "./product.js";

export * from "./product.js";

const DOCUMENT = "https://chat.example/client.json";
const realFetch = globalThis.fetch;
let fetched = 0;

globalThis.fetch = async (...request) => {
  const url = request[0].url ?? String(request[0]);
  if (url.startsWith("http://127.0.0.1:")) return realFetch(...request);
  fetched++;
  if (url !== DOCUMENT) return new Response(null, { status: 404 });
  return Response.json({
    client_id: DOCUMENT,
    client_name: "Chat",
    redirect_uris: ["https://chat.example/callback"],
    grant_types: ["authorization_code", "refresh_token"],
    token_endpoint_auth_method: "none",
  });
};

export default {
  fetch(request, env, context) {
    if (request.url.endsWith("/test/fetched")) return Response.json(fetched);
    const changed = JSON.parse(request.headers.get("x-test-bindings") ?? "{}");
    const url = request.headers.get("x-test-url");
    return product.fetch(
      url ? new Request(url, request) : request,
      { ...env, ...changed },
      context,
    );
  },
};
