import type { JsonObject, Run, RunRequest } from "./types.ts";

/** A schema that knows its own type, by the Standard JSON Schema interface: Zod 4.2 or later, or ArkType. */
export interface TypedSchema<Output = unknown> {
  readonly "~standard": {
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema: { output(options: { target: "draft-2020-12" }): Record<string, unknown> };
  };
}

export type TypedRequest<Output> = Omit<RunRequest, "output_schema"> & {
  output_schema: TypedSchema<Output>;
};

/** Its `output` has the schema's type once `status` says that it completed. */
export type TypedRun<Output> = Omit<Run, "status" | "output"> &
  (
    | { status: "completed"; output: Output }
    | { status: Exclude<Run["status"], "completed">; output: null }
  );

/** The request as it is sent, with JSON Schema in place of a library's schema. */
export function withJsonSchema(request: RunRequest | TypedRequest<unknown>): RunRequest {
  const standard = (request.output_schema as Partial<TypedSchema> | undefined)?.["~standard"];
  if (!standard) return request as RunRequest;
  if (!standard.jsonSchema) {
    throw new TypeError("output_schema: give JSON Schema, or a schema of Zod 4.2 or later.");
  }
  const schema = standard.jsonSchema.output({ target: "draft-2020-12" }) as JsonObject;
  return { ...request, output_schema: schema };
}
