const MB = 1024 * 1024;

/** The limits that more than one room enforces or names. */
export const LIMITS = {
  requestBytes: 4 * MB,
  jsonDepth: 128,
  serversPerTenant: 2_000,
  toolsPerTenant: 50_000,
  toolResultBytes: 4 * MB,
  variablesBytes: 8 * MB,
  cellOutputCharacters: 4_000,
  callsPerCell: 1_000,
  callsAtOnce: 6,
  agentDepth: 3,
  queuedRuns: 100,
  expectedCalls: 200,
} as const;

/** A billionth of a dollar: sums of prices are not exact. A budget with less left is spent. */
export const MONEY_ROUNDING = 1e-9;
