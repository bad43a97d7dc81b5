import json

import pytest
from baton_experiments.loopback import serving
from baton_train.baton import Reward, Run
from baton_train.errors import TrainingError
from baton_train.files import read_tasks
from baton_train.judge_check import VariationCheck, measure_judges
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


async def scripted_judge(request):
    """Asked yes or no, it knows a good answer. Asked for a score, it passes every run."""
    prompt = (await request.json())["messages"][-1]["content"]
    asks_of_fault = prompt.endswith(("thing?", "value?"))
    word = "No" if ("Good." in prompt) == asks_of_fault else "Yes"
    reply = word if "Yes or No" in prompt else '{"reason": "So.", "score": 1}'
    return JSONResponse({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]})


def test_only_a_judge_that_beats_chance_may_be_trained_on(baton, tmp_path, capsys):
    file, runs = tmp_path / "tasks.jsonl", tmp_path / "runs.jsonl"
    file.write_text('{"input": "Go."}')
    lines = [
        {"input": f"Task {at}", "calls": [], "answer": ["Bad.", "Good."][at % 2], "score": at % 2}
        for at in range(8)
    ]
    runs.write_text("\n".join(map(json.dumps, lines)))
    app = Starlette(routes=[Route("/chat/completions", scripted_judge, methods=["POST"])])
    with serving(app) as url:
        baton.call("PUT", "/endpoints/judge", {"base_url": url, "model": "scripted"})
        tasks = read_tasks(file, judge="judge", yes_no=True)
        measure_judges(baton, tasks, file, str(runs), tmp_path)
        assert "(yes-no) is better than chance" in capsys.readouterr().out
        with pytest.raises(TrainingError, match=r"\(generic\) is not shown .* curve is 0\.50"):
            measure_judges(baton, read_tasks(file, judge="judge"), file, str(runs), tmp_path)
    # Judgments stay in temporary sessions for a week, and other tests share this Baton.
    for session in baton.call("GET", "/sessions")["data"]:
        baton.call("DELETE", f"/sessions/{session['name']}")


def episode(score, status="completed", way="judge"):
    reward = Reward(value=score, score=score)
    run = Run(id="r", session="s", status=status, error=None, waiting_for=[], reward=reward)
    return {"grade": {way: "x"}}, run


def test_a_judge_whose_first_scores_are_alike_stops_training():
    check = VariationCheck()
    check.see([episode(1)] * 7 + [episode(0, "failed"), episode(0, way="answer"), episode(None)])
    with pytest.raises(TrainingError, match=r"first 8 answers a score of 1\.00"):
        check.see([episode(0.999)])

    check = VariationCheck()
    check.see([episode(1), episode(0.9)])
    check.see([episode(1)] * 20)
