import { Chat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
  validateUIMessages,
} from "ai";
import { expect } from "vitest";
import { eventually, ok } from "../../support/agents.ts";

/** The object behind `useChat`, set up as docs/chat.md says. */
export function chatOf(baton, key, { id = "chat", body, messages } = {}) {
  const sent = [];
  const transport = new DefaultChatTransport({
    api: `${baton.url}/v1/agents/agent/chat`,
    headers: { authorization: `Bearer ${key}` },
    body,
    fetch(url, init) {
      if (init.body) sent.push(JSON.parse(init.body));
      return fetch(url, init);
    },
  });
  const sendAutomaticallyWhen = (chat) =>
    lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
    lastAssistantMessageIsCompleteWithToolCalls(chat);
  const chat = new Chat({ id, messages, transport, sendAutomaticallyWhen });
  const parts = () => chat.lastMessage.parts.filter(({ type }) => type !== "step-start");
  const history = async (query = "") =>
    ok(baton.client(key).get(`/v1/sessions/${id}/messages${query}`));
  return Object.assign(chat, {
    sent,
    parts,
    history,
    texts: () => parts().flatMap(({ type, text }) => (type === "text" ? text : [])),
    reaches: (status) =>
      eventually(() => {
        expect([chat.lastMessage.metadata?.status, chat.status]).toEqual([status, "ready"]);
      }),
    reload: async () => chatOf(baton, key, { id, body, messages: (await history()).data }),
    /** What was streamed is what a reload would show. */
    async matchesHistory() {
      const { data } = await history();
      await validateUIMessages({ messages: data });
      const answers = (all) => all.filter(({ role }) => role === "assistant");
      expect(answers(data)).toEqual(answers(JSON.parse(JSON.stringify(chat.messages))));
    },
  });
}
