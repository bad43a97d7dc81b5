import json
import re
from collections import Counter

import pytest
from baton_experiments.judges import rank
from baton_experiments.local_model import ENDPOINT
from baton_experiments.loopback import serving
from baton_experiments.pairs import Episode, pairs_of, scripted_episodes
from baton_experiments.rubrics import rubric_for
from baton_experiments.services import SERVICES
from baton_experiments.templates import TEMPLATES
from baton_experiments.tools import generate
from baton_train.errors import TrainingError
from baton_train.files import read_lines
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


def test_a_rubric_names_the_tool_and_the_arguments_of_the_solution():
    for task, replies in generate(SERVICES, list(TEMPLATES), 300):
        _, tool, _, arguments = (one["description"] for one in rubric_for(task.input)["criteria"])
        assert set(re.findall(r"get_\w+", tool)) == set(re.findall(r"get_\w+", replies[-1]))
        assert Counter(re.findall(r"\d+", arguments)) == Counter(re.findall(r"=(\d+)", replies[-1]))


def test_a_file_that_is_not_of_episodes_is_refused_by_its_line(tmp_path):
    (tmp_path / "tasks.jsonl").write_text('\n{"input": "Hi"}\n')
    with pytest.raises(TrainingError, match="line 2: replies: Field required"):
        read_lines(tmp_path / "tasks.jsonl", Episode)


def test_judges_are_ranked_and_asked_only_once(baton, tmp_path, monkeypatch):
    monkeypatch.setattr("baton_experiments.pairs.AGENT", "tools")
    asked = []

    async def scripted_judge(request):
        """With a rubric it wants to see a call. Without one it passes every run."""
        asked.append(prompt := (await request.json())["messages"][-1]["content"])
        mark = {"reason": "So.", "score": int('"call"' in prompt)}
        reply = dict.fromkeys("1234", mark) if "criterion" in prompt else mark | {"score": 1}
        message = {"role": "assistant", "content": json.dumps(reply)}
        return JSONResponse({"choices": [{"message": message, "finish_reason": "stop"}]})

    pairs = list(pairs_of(baton, scripted_episodes(baton, 3)))
    app = Starlette(routes=[Route("/chat/completions", scripted_judge, methods=["POST"])])
    with serving(app) as url:
        baton.call("PUT", f"/endpoints/{ENDPOINT}", {"base_url": url, "model": "scripted"})
        first, again = (rank(baton, pairs, "scripted", tmp_path) for _ in range(2))
    rubric, generic = (re.findall(r"(\d)/3", row) for row in first.splitlines()[2:])
    assert (rubric, generic) == (["1", "2", "0", "0"], ["0", "3", "0", "0"])
    assert (again, len(asked)) == (first, 12)
