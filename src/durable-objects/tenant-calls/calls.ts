import type { TenantLife } from "../tenant-life.ts";

/** Methods of the Tenant object, as functions that take the tenant before the caller's arguments. */
export type Calls = Record<string, (life: TenantLife, ...values: never) => unknown>;

/** The calls that implement an interface which another object depends on. */
export type Serving<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends (...values: infer Values) => infer Result
    ? (life: TenantLife, ...values: Values) => Result | Awaited<Result>
    : never;
};

/** A list of `Calls`, as the methods that a caller sees on one stub. */
export type Served<Topics> = Topics extends readonly [infer First, ...infer Rest]
  ? MethodsOf<First> & Served<Rest>
  : unknown;

type MethodsOf<All> = {
  [Name in keyof All]: All[Name] extends (life: TenantLife, ...values: infer Values) => infer Result
    ? (...values: Values) => Promise<Awaited<Result>>
    : never;
};
