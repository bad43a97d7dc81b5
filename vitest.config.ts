import { defineConfig } from "vitest/config";

export default defineConfig({
  assetsInclude: ["**/*.bin"],
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
});
