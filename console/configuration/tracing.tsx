import {
  BatonError,
  type JsonObject,
  type Tracing,
  type TracingConfig,
} from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { Form } from "../forms/form.tsx";
import { Loaded, Problem } from "../parts/states.tsx";
import { useFreshLoad } from "../requests.ts";
import { Confirm } from "./confirm.tsx";
import { HEADER_HINTS, storedAddress, storedHeaders } from "./kind.ts";
import { useVariants } from "./schemas.ts";

function nullIfOff(error: unknown): null {
  if (error instanceof BatonError && error.code === "not_found") return null;
  throw error;
}

const bodyOf = ({ url, header_names, content }: Tracing) =>
  ({ url: storedAddress(url), headers: storedHeaders(header_names), content }) as JsonObject;

export function TracingPanel() {
  const { tracing } = useAccess().baton;
  const setting = useFreshLoad(() => tracing.get().catch(nullIfOff), []);
  const variants = useVariants("PUT /v1/tracing", {
    ...HEADER_HINTS,
    url: { as: "private", placeholder: "https://otlp.example.com" },
    content: { title: "Send content" },
  });
  return (
    <Loaded from={setting}>
      {(now) => (
        <>
          <div class="toolbar">
            <p class="muted" role="status">
              {now
                ? `Each run is sent as OpenTelemetry spans to ${now.url}${now.content ? ", with its content" : ""}.`
                : "Tracing is off. Name a collector to get each run as OpenTelemetry spans."}
            </p>
            {now && (
              <Confirm
                verb="Stop"
                object="tracing"
                whole
                act={() => tracing.delete().then(setting.reload)}
              >
                Baton forgets the collector, and drops the spans that it has not yet sent.
              </Confirm>
            )}
          </div>
          {now?.error && <Problem error={{ message: `The last export failed: ${now.error}` }} />}
          <section class="card panel alone">
            <Loaded from={variants}>
              {([variant]) => (
                <Form
                  id="tracing"
                  label="Tracing"
                  fields={variant?.fields ?? []}
                  saved={now ? bodyOf(now) : {}}
                  action={[now ? "Save" : "Start tracing", "Saving…"]}
                  submit={({ values, change }) =>
                    (now ? tracing.change(change) : tracing.put(values as TracingConfig)).then(
                      setting.set,
                    )
                  }
                />
              )}
            </Loaded>
          </section>
        </>
      )}
    </Loaded>
  );
}
