import pytest
from baton_experiments.lab import run_once
from baton_experiments.mmlu_pro import BEST, WORKERS, Question, Reply, replayed_workers
from baton_experiments.routing import table_of
from baton_train.baton import Usage
from baton_train.episodes import Episode
from baton_train.grpo import net_return

# 100 tokens each, and only the best worker is right.
REPLIES = {
    worker.model: Reply(text=f"The answer is ({letter}).".rjust(400, "."), chose=letter)
    for worker in WORKERS
    for letter in ["A" if worker == BEST else "B"]
}
QUESTION = Question(
    split="train", category="law", question="Why?", options=["x", "y"], answer="A", replies=REPLIES
)


def test_an_episode_pays_its_workers_prices_but_not_its_judge(baton):
    with replayed_workers(baton, [QUESTION]) as asked:
        agent = {"kind": "conductor", "model": BEST.endpoint, "workflow": "single"}
        baton.call("PUT", "/agents/priced", agent | {"workers": [{"model": BEST.endpoint}]})
        run, _ = run_once(
            baton, {"agent": "priced", **QUESTION.task().model_dump(exclude_none=True)}
        )
    cost = QUESTION.cost(BEST)
    assert asked == [(QUESTION, BEST)]
    returns = [net_return(Episode(run), weight) for weight in [0, 100, 1e6]]
    assert returns == pytest.approx([1, 1 - 100 * cost, 0])
    run.reward.usage = Usage(cost=cost)
    assert net_return(Episode(run), 100) == pytest.approx(1)


def test_demonstrations_ask_the_best_worker_only_if_it_is_worth_its_price():
    first = [WORKERS[table_of([QUESTION], weight)["law"][0]] for weight in [0, 10_000]]
    assert [worker == BEST for worker in first] == [True, False]
