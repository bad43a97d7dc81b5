import type { ComponentChildren } from "preact";
import { count, duration, label, whole } from "../format.ts";
import { Fold } from "../parts/folding.tsx";
import { Icon, type IconName } from "../parts/icon.tsx";
import { Block } from "../text/code.tsx";
import type { Action, Call } from "./views.ts";

interface LineProps {
  icon: IconName;
  verb: string;
  subject?: string;
  note?: string;
  end?: ComponentChildren;
  tone?: "load" | "good" | "bad";
  /** What it opens to show. */
  children?: ComponentChildren;
}

function Line({ icon, verb, subject, note, end, tone = "load", children }: LineProps) {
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
    <Fold class={`action ${tone}`} summary={<span class="line">{line}</span>}>
      <div class="detail">{children}</div>
    </Fold>
  );
}

/** One load, search, call or answer. `over` says that its run has ended. */
export function ActionLine({ action, over }: { action: Action; over: boolean }) {
  switch (action.type) {
    case "call":
      return <CallLine call={action} over={over} />;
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
        </Line>
      );
    }
    case "answered": {
      const { wait, answer } = action;
      return (
        <Line
          icon="shield"
          tone={answer.outcome === "approved" ? "good" : "bad"}
          verb={label(answer.outcome)}
          subject={"tool" in wait ? `${wait.server}/${wait.tool}` : undefined}
          note={answer.outcome === "denied" ? answer.reason : undefined}
        />
      );
    }
    case "context.compacted": {
      const note = `${whole(action.tokens_before)} to ${whole(action.tokens_after)} tokens`;
      return <Line icon="shrink" verb="Compacted" note={note} />;
    }
  }
}

function CallLine({ call: { called, returned }, over }: { call: Call; over: boolean }) {
  const pending = over ? "no result" : "running…";
  return (
    <Line
      icon={returned?.error ? "cross" : "call"}
      tone={returned?.error ? "bad" : "good"}
      verb={returned?.error ? "Failed" : "Called"}
      subject={`${called.server}/${called.tool}`}
      note={called.preview}
      end={returned ? duration(called.at, returned.at) : pending}
    >
      <h4>Arguments</h4>
      <Block text={called.preview} python />
      {returned && <h4>{returned.error ? "Error" : "Result"}</h4>}
      {returned && <Block text={returned.error?.message ?? returned.preview ?? ""} />}
    </Line>
  );
}
