import { defineConfig } from "vitest/config";

export default defineConfig({
  assetsInclude: ["**/*.bin"],
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/before-all-files.ts",
    setupFiles: "test/support/before-each-file.ts",
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // Many tests wait for an alarm or a timeout, so two cores keep four workers busy.
    maxWorkers: 4,
    // Loading Miniflare and the SDKs again for each file would take two minutes in all.
    isolate: false,
    fsModuleCachePath: ".cache/vitest",
    unstubEnvs: true,
    unstubGlobals: true,
    tags: [
      {
        name: "slow",
        description: "Runs a real model, a browser, Wrangler, `npm start` or the crash simulation.",
        skip: !process.env.BATON_SLOW_TESTS,
      },
    ],
  },
});
