"""How often the rubric judge and the generic judge rank a right run above a wrong one."""

import hashlib
import json
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from baton_train.baton import Baton
from baton_train.errors import TrainingError
from baton_train.files import read_lines
from pydantic import BaseModel

from .local_model import ENDPOINT, local_model, study_parser
from .loopback import bare_baton
from .pairs import Episode, pairs_of, replay, scripted_episodes
from .report import share
from .rubrics import rubric_for
from .tools import servers

JUDGES = ["rubric", "generic"]
OUTCOMES = ["Right run higher", "Tie", "Wrong run higher", "No score"]
MAX_TURNS = 20


class Judgement(BaseModel):
    judge: str
    episode: Episode
    score: float | None
    seconds: float


def judge_once(baton: Baton, judge: str, episode: Episode, model: str, folder: Path) -> Judgement:
    """The judge is sent the run and the rubric, and neither the answer nor the episode's reward."""
    grade: dict[str, Any] = {"judge": ENDPOINT}
    if judge == "rubric":
        grade["rubric"] = rubric_for(episode.input)
    asked = json.dumps([model, grade, episode.input, episode.replies])
    saved = folder / f"{hashlib.sha256(asked.encode()).hexdigest()[:24]}.json"
    if saved.exists():
        return Judgement.model_validate_json(saved.read_bytes())
    start = time.monotonic()
    reward = replay(baton, episode.input, episode.replies, grade).reward
    score, seconds = reward.score if reward else None, time.monotonic() - start
    judgement = Judgement(judge=judge, episode=episode, score=score, seconds=seconds)
    if score is not None:
        saved.write_text(judgement.model_dump_json(), encoding="utf-8")
    return judgement


def outcome(right: float | None, wrong: float | None) -> str:
    higher, tie, lower, null = OUTCOMES
    if right is None or wrong is None:
        return null
    return tie if right == wrong else higher if right > wrong else lower


def table(counts: dict[str, Counter[str]]) -> str:
    lines = [f"| Judge | {' | '.join(OUTCOMES)} |", "|---" * (1 + len(OUTCOMES)) + "|"]
    for judge, own in counts.items():
        cells = [share(own[name], own.total()) for name in OUTCOMES]
        lines.append(f"| {judge} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def rank(baton: Baton, pairs: list[tuple[Episode, Episode]], model: str, folder: Path) -> str:
    counts = {judge: Counter[str]() for judge in JUDGES}
    for at, pair in enumerate(pairs, 1):
        # Run by run, so that the second judge finds the record in the model's prefix cache.
        rights, wrongs = (
            [judge_once(baton, judge, episode, model, folder) for judge in JUDGES]
            for episode in pair
        )
        for right, wrong in zip(rights, wrongs, strict=True):
            counts[right.judge][outcome(right.score, wrong.score)] += 1
            print(f"Pair {at}, {right.judge}: {right.score} against {wrong.score}", flush=True)
    return table(counts)


def main(arguments: list[str]) -> None:
    parser = study_parser("judges", __doc__)
    parser.add_argument("--pairs", type=int, default=12, metavar="N")
    about = "the tool experiment's grpo/episodes-0.jsonl; by default the mistakes are scripted"
    parser.add_argument("--episodes", type=Path, metavar="FILE", help=about)
    options = parser.parse_args(arguments)
    played = read_lines(options.episodes, Episode) if options.episodes else None
    folder = options.output / "judgements"
    folder.mkdir(parents=True, exist_ok=True)

    with bare_baton() as address:
        baton = Baton(*address)
        with servers(baton, MAX_TURNS):
            # A scripted mistake may happen on the right answer, so there are some to spare.
            episodes = scripted_episodes(baton, 2 * options.pairs) if played is None else played
            pairs = list(islice(pairs_of(baton, episodes), options.pairs))
            if not pairs:
                raise TrainingError("No task has both a right and a wrong answer.")
            with local_model(baton, options.model, options.threads) as model:
                text = rank(baton, pairs, model, folder)
    (options.output / "report.md").write_text(text, encoding="utf-8")
    print(text)
