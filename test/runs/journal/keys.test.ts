import { expect, test } from "vitest";
import * as agent from "../../../src/agent/keys.ts";
import * as conductor from "../../../src/conductor/keys.ts";
import * as rewards from "../../../src/rewards/keys.ts";
import * as runs from "../../../src/runs/journal/keys.ts";

const cell = agent.cellKey(3);
const action = runs.cellActionKey(cell, "abc", 1);
const round = conductor.roundKeys(2);
const worker = conductor.tryKeys({ round: 2, step: 0 }, 1);

// A run that was stored in mid-flight finds its steps only under these spellings.
test("keys are spelled as stored journals have them", () => {
  const spellings = {
    stopping: runs.STOPPING_KEY,
    "answer to wait_7": runs.answerKey("wait_7"),
    setup: runs.taskCallKey("setup"),
    "verify sent": runs.taskIntentKey("verify"),
    task: agent.TASK_KEY,
    objection: agent.OBJECTION_KEY,
    "turn 3": agent.turnKey(3),
    "turn 3 wait": runs.callerReplyKey(agent.turnKey(3)),
    "turn 3 lost 1": runs.lostKey(agent.turnKey(3), 1),
    "turn 3 call 0": agent.nativeCallKey(3, 0),
    "turn 3 results": agent.nativeResultsKey(3),
    "turn 3 cell finished": agent.cellFinishedKey(3),
    "turn 3 cell action abc#1 approval": runs.approvalKey(action),
    "turn 3 cell action abc#1 sent 1": runs.resumedKey(action, 1),
    "turn 3 cell action abc#1 paused 0 question 2": runs.questionKey(runs.pausedKey(action, 0), 2),
    "turn 3 cell action abc#1 sent 0 try 9": runs.sendingName(runs.intentKey(action), 9),
    "round 2": round.started,
    "round 2 planned": round.planned,
    "round 2, plan 1": round.proposal(1),
    "round 2, plan 1 rejected": round.rejected(1),
    "round 2, step 0": conductor.stepKey({ round: 2, step: 0 }),
    "round 2, step 0, try 1 briefed": worker.briefed,
    "round 2, step 0, try 1 failed": worker.failed,
    "round 2, step 0, try 1 started": runs.childStartedKey(worker.outcome),
    "round 2, step 0, try 1 wait_4": runs.relayedKey(worker.outcome, "wait_4"),
    "judge 1, overall, try 0": rewards.jsonKey(rewards.judging(1, "overall"), 0),
    "judge 1, question 4, token": rewards.yesNoKey(1, 4, "token"),
    "judge 2, from 5, try 1": rewards.jsonKey(rewards.judging(2, 5), 1),
  };
  expect(Object.values(spellings)).toEqual(Object.keys(spellings));
});

test("a stored key leads back to the step that it is part of, and to no other", () => {
  const parts = [runs.approvalKey(action), runs.intentKey(action)];
  const others = [
    action,
    runs.resumedKey(action, 1),
    runs.relayedKey(worker.outcome, "wait_4"),
    null,
  ];
  for (const key of parts) {
    expect(runs.callBegunBy({ key })).toBe(action);
    expect(runs.cellActionOf(cell, { key })).toBe(action);
    expect(runs.cellActionOf(agent.cellKey(30), { key })).toBeUndefined();
    expect(agent.turnOf(key)).toBe(3);
  }
  for (const key of others) expect(runs.callBegunBy({ key })).toBeUndefined();
  expect(runs.childStartedBy({ key: runs.childStartedKey(worker.outcome) })).toBe(worker.outcome);
});
