/** The AI SDK's mock model, with one script for whole replies and for streams. */

import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import type { Call, StreamPart } from "../../src/turn.js";

/** A step says something, and may then call the tool `weather`; or it fails. */
export type Scripted = string | { say: string; call: true } | Error;

export const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

export function scripted(...script: Scripted[]) {
  const prompts: Call["prompt"][] = [];
  function next({ prompt }: Call) {
    const step = script[prompts.push(prompt) - 1] ?? new Error("the script has ended");
    if (step instanceof Error) throw step;
    const call = { type: "tool-call", toolCallId: `call-${prompts.length}`, toolName: "weather", input: "{}" } as const;
    const [text, calls] = typeof step === "string" ? [step, []] : [step.say, [call]];
    // As some providers do, it says "stop" even after a tool call.
    return { text, calls, finishReason: { unified: "stop", raw: undefined } as const };
  }
  const model = new MockLanguageModelV4({
    async doGenerate(call) {
      const { text, calls, finishReason } = next(call);
      const content = [{ type: "reasoning", text: "Hmm." } as const, { type: "text", text } as const, ...calls];
      return { content, finishReason, usage, warnings: [] };
    },
    async doStream(call) {
      const { text, calls, finishReason } = next(call);
      const parts: StreamPart[] = [
        { type: "stream-start", warnings: [] },
        { type: "reasoning-start", id: "thought" },
        { type: "reasoning-delta", id: "thought", delta: "Hmm." },
        { type: "reasoning-end", id: "thought" },
        ...saying(text),
        ...calls,
        { type: "finish", finishReason, usage },
      ];
      return { stream: convertArrayToReadableStream(parts) };
    },
  });
  return Object.assign(model, { prompts });
}

export function saying(text: string): StreamPart[] {
  const words = text.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "text", delta }) as const);
  return [{ type: "text-start", id: "text" }, ...words, { type: "text-end", id: "text" }];
}
