import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { History, Json } from "../../client/index.ts";
import { visible } from "../../src/api/text.ts";
import { count, duration, label, prettyJson, whole } from "../format.ts";
import { Fold } from "../parts/folding.tsx";
import { Icon, type IconName } from "../parts/icon.tsx";
import { Loaded } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { Block } from "../text/code.tsx";
import { fateOf } from "./fates.ts";
import type { Action, Call, Invocation } from "./views.ts";

/** Where the events of the calls in it are: a session, or one of its workers. */
export const HistoryContext = createContext<History | null>(null);

interface LineProps {
  icon: IconName;
  verb: string;
  subject?: string;
  note?: string;
  end?: ComponentChildren;
  /** What came of it, in a line of its own. */
  outcome?: string;
  tone?: "load" | "good" | "bad" | "unsure";
  /** What it opens to show. */
  children?: ComponentChildren;
}

function Line({ icon, verb, subject, note, end, outcome, tone = "load", children }: LineProps) {
  const line = (
    <>
      <Icon name={icon} />
      <span class="verb">{verb}</span>
      {subject && <code>{subject}</code>}
      <span class="note">{note?.slice(0, 300)}</span>
      {end && <span class="end">{end}</span>}
    </>
  );
  if (!children) return <div class={`action line ${tone}`}>{line}</div>;
  return (
    <Fold
      class={`action ${tone}`}
      summary={
        <>
          <span class="line">{line}</span>
          {outcome && <span class="outcome clamped">{outcome}</span>}
        </>
      }
    >
      <div class="detail">{children}</div>
    </Fold>
  );
}

/** A line that opens to the whole of its text. */
function Told({ text, ...line }: Omit<LineProps, "note" | "children"> & { text: string }) {
  return (
    <Line {...line} note={text}>
      <Block text={text} class="plain" />
    </Line>
  );
}

const NOTE_VERBS = new Map([
  ["remember", "Remembered"],
  ["forget", "Forgot"],
]);
const CUT_OFF = "The run ended before an answer came.";

/** One load, search, call or answer. `over` says that its run has ended. */
export function ActionLine({ action, over }: { action: Action; over: boolean }) {
  switch (action.type) {
    case "call":
      return <CallLine call={action} over={over} />;
    case "invocation":
      return <InvocationLine invocation={action} over={over} />;
    case "skills.offered": {
      const names = [
        ...action.skills.map((name) => `the skill ${name}`),
        ...action.examples.map((name) => `the example ${name}`),
      ];
      return <Told icon="list" verb="Shown" text={names.join(", ")} />;
    }
    case "built_in.called": {
      const verb = NOTE_VERBS.get(action.name);
      if (verb) return <Line icon="check" verb={verb} note="a note on the user" />;
      return <Line icon="call" verb="Used" subject={action.name} />;
    }
    case "objection":
      return <Told icon="cross" tone="unsure" verb="Sent back" text={action.text} />;
    case "tools.searched": {
      const names = action.matches.map(({ server, tool }) => `${server}/${tool}`);
      return (
        <Line icon="search" verb="Searched" note={action.query} end={count(names.length, "tool")}>
          <Block text={names.join("\n") || "Nothing matched."} />
        </Line>
      );
    }
    case "server.loaded": {
      const end = action.on_use && "on first use";
      return <Line icon="server" verb="Opened" subject={action.server} end={end} />;
    }
    case "tools.loaded": {
      const { server, tools, on_use } = action;
      const end = on_use ? "on first use" : count(tools.length, "tool");
      return <Line icon="load" verb="Loaded" subject={server} note={tools.join(", ")} end={end} />;
    }
    case "tool.rejected": {
      const subject = [action.server, action.tool].filter(Boolean).join("/");
      const { message } = action.error;
      return (
        <Line icon="cross" tone="bad" verb="Not sent" subject={subject} note={message}>
          <Block text={message} />
          {action.arguments && <Arguments of={action.arguments} />}
        </Line>
      );
    }
    case "answered": {
      const { wait, answer } = action;
      if (wait.kind === "question" && answer.outcome === "replied") {
        return (
          <Line icon="shield" verb="Asked" note={wait.question} outcome={answer.reply}>
            <Block text={`${wait.question}\n\n${answer.reply}`} class="plain" />
          </Line>
        );
      }
      return (
        <Line
          icon="shield"
          // Green is for a call that succeeded, which an approved one may not.
          tone={answer.outcome === "approved" ? undefined : "bad"}
          verb={label(answer.outcome)}
          subject={"tool" in wait ? `${wait.server}/${wait.tool}` : undefined}
          note={
            wait.kind === "question"
              ? wait.question
              : answer.outcome === "denied"
                ? answer.reason
                : undefined
          }
        >
          {wait.kind === "approval" && <Arguments of={wait.arguments} />}
        </Line>
      );
    }
    case "run.escalated":
      return (
        <Line
          icon="leave"
          tone="unsure"
          verb="Escalated to"
          subject={action.model}
          note={`The reason: ${action.reason.replaceAll("_", " ")}`}
        />
      );
    case "model.fell_back":
      return (
        <Told
          icon="leave"
          tone="unsure"
          verb="Fell back to"
          subject={action.next}
          text={action.error.message}
        />
      );
    case "context.compacted": {
      const note = `${whole(action.tokens_before)} to ${whole(action.tokens_after)} tokens`;
      return <Line icon="shrink" verb="Compacted" note={note} />;
    }
  }
}

function InvocationLine({ invocation, over }: { invocation: Invocation; over: boolean }) {
  const { kind, name, preview, returned } = invocation;
  const details = [preview, returned?.preview].filter(Boolean).join("\n");
  const pending = over ? "cut off" : "running…";
  return (
    <Line
      icon={returned?.failed ? "cross" : "call"}
      tone={returned?.failed ? "bad" : undefined}
      verb={label(kind)}
      subject={name}
      note={preview ?? returned?.preview}
      end={returned ? returned.failed && "failed" : pending}
    >
      {details && <Block text={details} />}
    </Line>
  );
}

const FATES = {
  running: { icon: "call", verb: "Calling" },
  made: { icon: "call", tone: "good", verb: "Called" },
  failed: { icon: "cross", tone: "bad", verb: "Failed" },
  unanswered: { icon: "call", verb: "No answer" },
  unknown: { icon: "call", tone: "unsure", verb: "No answer" },
} as const;

function CallLine({ call, over }: { call: Call; over: boolean }) {
  const { called, returned, approved } = call;
  const cutOff =
    over &&
    !returned &&
    (called.read_only ? CUT_OFF : `${CUT_OFF} The call may have taken effect.`);
  return (
    <Line
      {...FATES[fateOf(call, over)]}
      subject={`${called.server}/${called.tool}`}
      note={called.preview}
      outcome={cutOff || (returned?.error?.message ?? (approved ? returned?.preview : undefined))}
      end={returned ? duration(called.at, returned.at) : !over && "running…"}
    >
      <WholeValue seq={called.seq} />
      {cutOff && <p>{cutOff}</p>}
      {returned?.error && <h4>Error</h4>}
      {returned?.error && <Block text={returned.error.message} />}
      {returned && !returned.error && <WholeValue seq={returned.seq} />}
    </Line>
  );
}

/** A call's events have only the start of its arguments and result. */
function WholeValue({ seq }: { seq: number }) {
  const history = useContext(HistoryContext) as History;
  return (
    <Loaded from={useLoad(() => history.getEvent(seq), [seq])}>
      {({ arguments: given, value, content = [] }) =>
        given ? (
          <Arguments of={given} />
        ) : (
          <>
            <h4>Result</h4>
            {[value ?? null, ...content].map((part) => (
              <Block text={typeof part === "string" ? part : prettyJson(part)} />
            ))}
          </>
        )
      }
    </Loaded>
  );
}

function Arguments({ of }: { of: Json }) {
  return (
    <>
      <h4>Arguments</h4>
      <Block text={visible(prettyJson(of))} python whole />
    </>
  );
}
