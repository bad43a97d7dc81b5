import { vi } from "vitest";

// A worker runs many files. Each gets fresh copies of Baton's modules, and shares only node_modules.
vi.resetModules();
vi.useRealTimers();
