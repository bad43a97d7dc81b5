const MINUTE = 60_000;

/** Registrations and consent pages of the gateway's OAuth, which anyone may ask for. */
const SIGN_INS_PER_MINUTE = { address: 60, deployment: 300 };

/** The minute that is being counted, with one entry for each request that it admitted. */
export interface SignIns {
  until: number;
  addresses: string[];
}

/** Gives the count with this request in it, or the milliseconds to wait. */
export function countSignIn(
  counted: SignIns | undefined,
  address: string,
  now: number,
): SignIns | number {
  const { until, addresses } =
    counted && counted.until > now ? counted : { until: now + MINUTE, addresses: [] };
  const isFull =
    addresses.length >= SIGN_INS_PER_MINUTE.deployment ||
    addresses.filter((each) => each === address).length >= SIGN_INS_PER_MINUTE.address;
  return isFull ? until - now : { until, addresses: [...addresses, address] };
}
