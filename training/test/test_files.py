import json
import re

import pytest
from baton_train.checkout import ROOT
from baton_train.errors import TrainingError
from baton_train.files import Task, read_demonstrations, read_tasks
from baton_train.grpo import grpo_settings
from baton_train.recipe import read_recipe
from baton_train.stage import Stage

RECIPES = ROOT / "training/recipes"
CRITERION = {"category": "task_fulfillment", "name": "Done", "description": "Is it?", "weight": 1}
RUBRIC = {"criteria": [CRITERION]}
RESET = {"server": "shop", "tool": "reset"}
NOW = "2026-03-01T09:00:00Z"


def test_tasks_are_read_as_editors_save_them(tmp_path):
    path = tmp_path / "tasks.jsonl"
    lines = [
        '{"question": "a\u2028b", "answer": 0}',
        "",
        '{"input": "c", "tests": ["assert f()", "assert g()"]}',
        json.dumps({"input": "d", "answer": 1, "rubric": RUBRIC}),
        json.dumps({"task": "e", "calls": [], "setup": RESET, "now": NOW, "workers": [1]}),
    ]
    path.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    *plain, last = read_tasks(path, "number", "large")
    assert last == Task(input="e", grade={"calls": []}, setup=RESET, now=NOW, workers=[1])
    assert [(task.input, task.grade) for task in plain] == [
        ("a\u2028b", {"answer": 0, "check": "number"}),
        ("c", {"tests": "assert f()\nassert g()"}),
        ("d", {"judge": "large", "rubric": RUBRIC}),
    ]


def test_names_are_matched_in_any_case_and_working_is_no_part_of_an_answer(tmp_path):
    (tmp_path / "tasks.jsonl").write_text('{"Question": "a", "ANSWER": "9 * 2 = 18\\n#### 18"}')
    [task] = read_tasks(tmp_path / "tasks.jsonl")
    assert (task.input, task.grade) == ("a", {"answer": "18", "check": "number"})


def test_a_spreadsheet_is_read_as_baton_eval_reads_it(tmp_path):
    path = tmp_path / "Tasks.CSV"
    path.write_bytes(
        "May's tasks\r\nTask;Answer\r\nHow many?;4\r\n;\r\nWho?;Zoë".encode("utf-8-sig")
    )
    assert [(task.input, task.grade) for task in read_tasks(path)] == [
        ("How many?", {"answer": "4", "check": "number"}),
        ("Who?", {"answer": "Zoë", "check": "exact"}),
    ]
    path.write_text("task,answer\nHow many?,\n")
    with pytest.raises(TrainingError, match="line 2: there is nothing to grade by"):
        read_tasks(path)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_tasks, "", "has no tasks"),
        (read_tasks, '\n{"input": "a"', "line 2:"),
        (read_tasks, '{"input": "a"}', "--judge"),
        (read_demonstrations, "", "is empty"),
        (read_demonstrations, '{"messages": [{"role": "user", "content": "a"}]}', "assistant"),
        (read_recipe, 'model = "m"\nmodle = 1', "modle"),
        (read_recipe, "model =", "not TOML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, read, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(TrainingError, match=cause):
        read(tmp_path / "file")


def test_the_manual_lists_the_recipes_that_there_are():
    listed = re.findall(r"^\| `(\S+\.toml)`", (ROOT / "docs/training.md").read_text(), re.M)
    assert set(listed) == {path.name for path in RECIPES.iterdir()}
    assert all(read_recipe(RECIPES / name).grpo for name in listed)


@pytest.mark.parametrize(("name", "tasks", "episodes"), [("atlas", 16, 4), ("conductor", 4, 64)])
def test_trl_takes_a_papers_recipe_and_finds_its_batch(tmp_path, name, tasks, episodes):
    recipe = read_recipe(RECIPES / f"{name}.toml")
    recipe.grpo["gradient_accumulation_steps"] *= recipe.accelerate["num_processes"]
    args = grpo_settings(Stage(tmp_path, recipe, recipe.model, tmp_path))
    assert (args.generation_batch_size, args.num_generations) == (tasks * episodes, episodes)
    assert args.loss_type == "grpo"
