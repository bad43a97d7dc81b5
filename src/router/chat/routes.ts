import * as z from "zod";
import { Name, UserId } from "../../api/names.ts";
import { pageOf } from "../../api/replies.ts";
import { hasEnded } from "../../api/runs.ts";
import {
  type SentMessage,
  UiChatRequest,
  UiChunk,
  UiMessage,
  UiMetadata,
} from "../../api/ui-messages.ts";
import { checkAgent } from "../../runs/session/answers.ts";
import { parseJson } from "../body.ts";
import { route } from "../route.ts";
import { TRACED } from "../trace-context.ts";
import { validate } from "../validation.ts";
import { withoutHistory } from "./body.ts";
import { Chat } from "./chat.ts";
import { historyOf } from "./history.ts";
import { streamMessage } from "./stream.ts";
import { passAnswers, submit } from "./submit.ts";

const STREAM = { "text/event-stream": z.union([UiChunk, z.literal("[DONE]")]) };

const AsUser = z.object({
  user: UserId.optional().describe("With a key: reach only this end user's sessions."),
});
const HistoryQuery = AsUser.extend({
  after: Name.optional().describe("The `next` of a page, which leads to earlier messages."),
  limit: z.coerce.number().int().min(1).max(100).default(50).describe("In runs."),
});

/** The AI SDK's `useChat`. A chat is a session, and a run is a message and its answer. */
export const chatRoutes = [
  route(
    "POST /agents/{agent}/chat",
    {
      id: "sendChatMessage",
      summary: "Send a message or an answer, as useChat does",
      body: UiChatRequest,
      headers: TRACED,
      raw: true,
      replies: { 200: STREAM },
    },
    async (context, { agent }) => {
      const sent = parseJson(await withoutHistory(context.req.raw.body));
      const request = validate(UiChatRequest, sent, "The body", []);
      const chat = new Chat(context, request.id, request.user);
      const message = request.messages.at(-1) as SentMessage;
      if (message.role === "user") {
        return streamMessage(chat, await submit(chat, agent, message, request));
      }
      await passAnswers(chat, message);
      return streamMessage(chat, message.id, UiMetadata.safeParse(message.metadata).data?.seq);
    },
  ),
  route(
    "GET /agents/{agent}/chat/{session}/stream",
    {
      id: "resumeChat",
      summary: "Stream a chat's last answer from its start, as useChat's resume asks",
      query: AsUser,
      replies: { 200: STREAM, 204: null },
    },
    async (context, { session, query: { user } }) => {
      const chat = new Chat(context, session, user);
      // Even a run that has ended, since it may have done so while the browser was away.
      const run = await chat.latest();
      return run ? streamMessage(chat, run) : new Response(null, { status: 204 });
    },
  ),
  route(
    "GET /sessions/{session}/messages",
    {
      id: "listMessages",
      summary: "Read a session as useChat's messages, the latest page first",
      query: HistoryQuery,
      replies: { 200: pageOf(UiMessage) },
    },
    (context, { session, query: { user, limit, after } }) =>
      historyOf(new Chat(context, session, user), limit, after),
  ),
  route(
    "POST /sessions/{session}/stop",
    {
      id: "stopSession",
      summary: "Cancel a session's last run, if it has not ended",
      query: AsUser,
      replies: { 204: null },
    },
    async (context, { session: name, query: { user } }) => {
      const { session } = new Chat(context, name, user);
      const [id] = await session.latestRuns(1);
      const run = id && (await session.getRun(id));
      if (!run || hasEnded(run.status)) return;
      checkAgent(context.var.caller.agents, run.agent);
      await session.cancelRun(run.id);
    },
  ),
];
