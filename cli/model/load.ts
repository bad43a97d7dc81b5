import { availableParallelism } from "node:os";
import { getLlama, LlamaLogLevel, type LlamaModel } from "node-llama-cpp";

/** Loads a GGUF into a llama.cpp of its own, which `model.llama.dispose()` ends. */
export async function loadModel(
  file: string,
  threadsFor: (cores: number) => number,
): Promise<LlamaModel> {
  const llama = await getLlama({ build: "never", logLevel: LlamaLogLevel.error });
  // The default is at least four threads, and more threads than cores is many times slower.
  llama.maxThreads = threadsFor(Math.min(llama.cpuMathCores, availableParallelism()));
  return llama.loadModel({ modelPath: file });
}
