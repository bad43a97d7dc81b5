import { all, type Baton, type Skill } from "../../client/index.ts";
import { type ToolAgent, ToolAgentConfig } from "../../src/api/agents.ts";
import type { WrittenExample } from "../../src/api/examples.ts";
import { unless } from "../connection.ts";
import { CliError } from "../errors.ts";

/** What the teacher wrote for a kind: a skill, or else worked examples. */
export type Lesson = { skill: string } | { examples: Omit<WrittenExample, "agent">[] };

/** Enough to load every tool that a teacher is shown, each in a cell of its own. */
const TESTER_TURNS = 50;

/** The agents that learning works with, and their skills and examples. No live agent is shown any. */
export class Staging {
  readonly teacher: string;
  /** Runs the teacher's cells. */
  readonly tester: string;
  /** Copies of the agent that do not escalate. Only the second gets the lessons. */
  readonly before: string;
  readonly after: string;
  readonly #baton: Baton;
  readonly #agent: ToolAgent;
  readonly #prefix: string;

  constructor(baton: Baton, agent: ToolAgent, id: string) {
    this.#baton = baton;
    this.#agent = agent;
    this.#prefix = `learn-${id}-`;
    this.teacher = `${this.#prefix}teacher`;
    this.tester = `${this.#prefix}tester`;
    this.before = `${this.#prefix}before`;
    this.after = `${this.#prefix}after`;
  }

  async open(teacher: string): Promise<void> {
    const { agents } = this.#baton;
    await this.clear();
    const workers = [{ model: teacher }];
    const workflow = [{ worker: 0, subtask: "" }];
    await agents.put(this.teacher, { kind: "conductor", model: teacher, workers, workflow });
    const { limits, wait_seconds, ...copy } = this.#copy();
    await agents.put(this.tester, {
      ...copy,
      calling: "code",
      loading: "tools",
      max_turns: TESTER_TURNS,
    });
  }

  /** Sets up `before` and `after`, with the skills and examples that the agent has already. */
  async openTrials(): Promise<void> {
    const { agents, skills, examples } = this.#baton;
    const copies = [this.before, this.after];
    for (const name of copies) await agents.put(name, this.#copy());
    for (const { name, code, agents: owners } of await this.#skills()) {
      if (owners?.includes(this.#agent.name))
        await skills.put(name, { code, agents: [...owners, ...copies] });
    }
    const own = (await this.#examples()).filter(
      ({ agent, user }) => agent === this.#agent.name && !user,
    );
    for (const [at, { input, cells, outputs, answer }] of own.entries()) {
      for (const agent of copies)
        await examples.put(`${agent}-${at}`, { agent, input, cells, outputs, answer });
    }
  }

  /** Gives `after` a kind's lesson, or takes it away. */
  async setLesson(kind: string, lesson: Lesson, given: boolean): Promise<void> {
    if ("skill" in lesson) return this.setSkill(kind, given ? lesson.skill : undefined, this.after);
    const { examples } = this.#baton;
    for (const [at, example] of lesson.examples.entries()) {
      const name = `${this.after}-${kind}-${at}`;
      await (given ? examples.put(name, { ...example, agent: this.after }) : examples.delete(name));
    }
  }

  /** Gives one of these agents a skill, or with no code takes it away. A tenant's skills share their names. */
  async setSkill(name: string, code: string | undefined, agent: string): Promise<void> {
    const { skills } = this.#baton;
    const saved = await unless("not_found", skills.get(name));
    if (saved && !this.#isStaged(saved)) {
      throw new CliError(
        `The skill ${name} is live, so it cannot be tried. To learn more, give another folder with --out.`,
      );
    }
    if (code !== undefined) await skills.put(name, { code, agents: [agent] });
    else if (saved) await skills.delete(name);
  }

  async liveSkills(): Promise<Skill[]> {
    return (await this.#skills()).filter((skill) => !this.#isStaged(skill));
  }

  /** Also removes what a command that was killed left behind. */
  async clear(): Promise<void> {
    const { agents, skills, examples } = this.#baton;
    for (const { name, code, agents: owners = [] } of await this.#skills()) {
      const others = owners.filter((owner) => !this.#isOurs(owner));
      if (others.length === owners.length) continue;
      await (others.length > 0 ? skills.put(name, { code, agents: others }) : skills.delete(name));
    }
    for (const { name, agent } of await this.#examples()) {
      if (this.#isOurs(agent)) await examples.delete(name);
    }
    for (const name of [this.teacher, this.tester, this.before, this.after]) {
      await unless("not_found", agents.delete(name));
    }
  }

  #copy(): ToolAgentConfig {
    const settings = Object.entries(this.#agent).filter(
      ([field]) => field in ToolAgentConfig.shape && !["escalate", "candidate"].includes(field),
    );
    return Object.fromEntries(settings) as ToolAgentConfig;
  }

  #isOurs(agent: string): boolean {
    return agent.startsWith(this.#prefix);
  }

  #isStaged({ agents = [] }: Skill): boolean {
    return agents.length > 0 && agents.every((agent) => this.#isOurs(agent));
  }

  #skills() {
    return Array.fromAsync(all((page) => this.#baton.skills.list(page)));
  }

  #examples() {
    return Array.fromAsync(all((page) => this.#baton.examples.list(page)));
  }
}
