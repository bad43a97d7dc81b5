import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { TOLERANCE_SECONDS, verify } from "../../src/webhooks/signatures.ts";
import { deliveryOf, SCHEMES, SECRET, signed } from "./senders.ts";

const SECONDS = 1_800_000_000;
const OTHER = "whsec_b3RoZXI=";
const check = (scheme, request) => () =>
  verify(scheme, SECRET, deliveryOf(request), SECONDS * 1000);
const signedNow = (scheme, body, options?) =>
  signed(scheme, body, { seconds: SECONDS, ...options });

describe.each(SCHEMES)("%s", (scheme) => {
  test("any body verifies as it was signed, and not with one bit changed", async () => {
    const bodies = fc.string({ unit: "binary", minLength: 1 });
    const holds = fc.asyncProperty(bodies, fc.nat(), async (body, place) => {
      const request = await signedNow(scheme, body);
      check(scheme, request)();
      const changed = Buffer.from(body);
      changed[place % changed.length] ^= 1;
      expect(check(scheme, { ...request, body: changed })).toThrow("does not match");
    });
    await fc.assert(holds, { seed: 1, numRuns: 50 });
  });

  test("another secret, a cut signature and a missing header are each refused", async () => {
    expect(check(scheme, await signedNow(scheme, "{}", { secret: OTHER }))).toThrow("not match");
    const { body, headers } = await signedNow(scheme, "{}");
    const name = Object.keys(headers).find((header) => header.includes("signature"));
    const cut = { ...headers, [name]: headers[name].slice(0, -2) };
    expect(check(scheme, { body, headers: cut })).toThrow("does not match");
    expect(check(scheme, { body, headers: {} })).toThrow(new RegExp(`${name} is missing`, "i"));
  });
});

test.each(["standard", "stripe", "slack"])("%s allows five minutes each way", async (scheme) => {
  for (const way of [-1, 1]) {
    const off = (by) => signedNow(scheme, "{}", { seconds: SECONDS + way * by });
    check(scheme, await off(TOLERANCE_SECONDS))();
    expect(check(scheme, await off(TOLERANCE_SECONDS + 1))).toThrow("timestamp");
  }
});

test.each([
  ["standard", "webhook-signature", (old, good) => `${old} v1a,AAAA ${good}`],
  ["stripe", "stripe-signature", (old, good) => `${old},v0=00,${good.split(",")[1]}`],
])("%s takes any one of several signatures", async (scheme, name, join) => {
  const old = await signedNow(scheme, "{}", { secret: OTHER });
  const { body, headers } = await signedNow(scheme, "{}");
  const both = { ...headers, [name]: join(old.headers[name], headers[name]) };
  expect(check(scheme, { body, headers: both })).not.toThrow();
});

test("the example in Slack's manual verifies, and is what the tests' signer gives", async () => {
  const secret = "8f742231b10e8888abcd99yyyzzz85a5";
  const body =
    "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c";
  const request = await signed("slack", body, { secret, seconds: 1531420618 });
  expect(request.headers["x-slack-signature"]).toBe(
    "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503",
  );
  verify("slack", secret, deliveryOf(request), 1531420618_000);
});
