import type { TenantLife } from "../tenant-life.ts";

/** Methods of the Tenant object, as functions that take the tenant before the caller's arguments. */
export type Methods = Record<string, (life: TenantLife, ...values: never) => unknown>;

/** The methods that implement an interface which another object depends on. */
export type Implementing<Interface> = {
  [Name in keyof Interface]: Interface[Name] extends (...values: infer Values) => infer Result
    ? (life: TenantLife, ...values: Values) => Result | Awaited<Result>
    : never;
};

/** A list of `Methods`, as the methods that a caller sees on one stub. */
export type StubOf<Topics> = Topics extends readonly [infer First, ...infer Rest]
  ? MethodsOf<First> & StubOf<Rest>
  : unknown;

type MethodsOf<All> = {
  [Name in keyof All]: All[Name] extends (life: TenantLife, ...values: infer Values) => infer Result
    ? (...values: Values) => Promise<Awaited<Result>>
    : never;
};
