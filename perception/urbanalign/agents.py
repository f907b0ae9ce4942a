"""Concept scores from a VLM: the Observer, Debater and Judge chain, or one single shot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from perception.urbanalign.asking import Asker, Question, json_object
from perception.urbanalign.concepts import Concept, Quality
from perception.urbanalign.scoring import MID_SCORE, PairScores, Transcript

OBSERVER_TEMPERATURE, DEBATER_TEMPERATURE, JUDGE_TEMPERATURE = 0.3, 0.5, 0.1
TOKENS_PER_CONCEPT = 120
COMPACT_TOKENS = 48
YES_SCORE, NO_SCORE = 8.0, 3.0

BRIEF = """You see two street photos, A (the first) and B (the second). People were asked which looks {comparative}.
These concepts may explain their answer:
{concepts}
"""
OBSERVER = "For each concept, describe the visible evidence in A and in B. Give no scores and name no winner."
DEBATER = (
    "For each concept and each photo, give the best argument for a high score and the best for a low one. "
    "Do not settle the question."
)
JUDGE = (
    "Score both photos on every concept, from 1 (like the low indicators) to 10 (like the high ones). Answer with "
    'JSON only, using the exact concept names: {"A": {"<concept>": <score>, ...}, "B": {"<concept>": <score>, ...}}'
)

Scored = tuple[np.ndarray | None, Transcript]
"""``(2, concepts)`` scores for A and B, or None when the answer was unusable, and what was said."""


@dataclass
class AgentScorer:
    asker: Asker
    quality: Quality
    chain: bool = True
    _scored: dict[tuple[Concept, ...], dict[tuple[int, int], Scored]] = field(default_factory=dict, init=False)

    def score(self, concepts: Sequence[Concept], left: np.ndarray, right: np.ndarray) -> PairScores:
        # Models favour one position. Showing a pair always in the order of its hashes makes swapping it exact.
        keys = self.asker.keys
        asked = list(zip(left.tolist(), right.tolist(), strict=True))
        shown = [(a, b) if keys[a] <= keys[b] else (b, a) for a, b in asked]
        results = self._scored.setdefault(tuple(concepts), {})
        new = [(a, b) for a, b in dict.fromkeys(shown) if keys[a] != keys[b] and (a, b) not in results]
        score_pairs = self._score_plainly if self.asker.vlm.is_compact else self._score_together
        results.update(zip(new, score_pairs(concepts, new), strict=True))
        scores, transcripts = np.full((2, len(asked), len(concepts)), np.nan), []
        for row, (pair, order) in enumerate(zip(asked, shown, strict=True)):
            both, transcript = results.get(order, (np.full((2, len(concepts)), MID_SCORE), []))
            if both is not None:
                scores[:, row] = both if pair == order else both[::-1]
            sides = "A is the left photo, B the right." if pair == order else "A is the right photo, B the left."
            transcripts.append([{"role": "Photos", "text": sides}, *transcript] if transcript else [])
        return PairScores(scores[0], scores[1], transcripts)

    def _score_together(self, concepts: Sequence[Concept], pairs: list[tuple[int, int]]) -> list[Scored]:
        listed = "\n".join(f"- {c.name}: {c.description} High: {c.high}. Low: {c.low}." for c in concepts)
        brief = BRIEF.format(comparative=self.quality.comparative, concepts=listed)
        transcripts: list[Transcript] = [[] for _ in pairs]
        tokens = TOKENS_PER_CONCEPT * (len(concepts) + 1)

        def questions(task: str) -> list[Question]:
            said = ("".join(f"\nThe {turn['role']} said:\n{turn['text']}\n" for turn in t) for t in transcripts)
            return [Question(f"{brief}{before}\n{task}", pair) for pair, before in zip(pairs, said, strict=True)]

        roles = (("Observer", OBSERVER, OBSERVER_TEMPERATURE), ("Debater", DEBATER, DEBATER_TEMPERATURE))
        for role, task, temperature in roles if self.chain else ():
            for transcript, text in zip(transcripts, self.asker.ask(questions(task), tokens, temperature), strict=True):
                transcript.append({"role": role, "text": text})
        parse = partial(parse_scores, concepts=concepts)
        judged = self.asker.ask_checked(questions(JUDGE), parse, tokens, JUDGE_TEMPERATURE if self.chain else 0.0)
        return [
            (scores, [*transcript, {"role": "Judge", "text": text}])
            for transcript, (text, scores) in zip(transcripts, judged, strict=True)
        ]

    def _score_plainly(self, concepts: Sequence[Concept], pairs: list[tuple[int, int]]) -> list[Scored]:
        """The same roles for a model that can neither keep two photos apart nor write JSON."""
        photos = sorted({photo for pair in pairs for photo in pair})
        said: dict[str, list[str]] = {}
        if self.chain:
            describe = [Question("Describe this image in detail.", (photo,)) for photo in photos]
            said["Observer"] = self.asker.ask(describe, COMPACT_TOKENS, OBSERVER_TEMPERATURE)
            argue = [Question(f"{text}\nWhat is good and what is bad about this street?") for text in said["Observer"]]
            said["Debater"] = self.asker.ask(argue, COMPACT_TOKENS, DEBATER_TEMPERATURE)
        evidence = ["".join(f"{texts[row]}\n" for texts in said.values()) for row in range(len(photos))]
        questions = [
            Question(f"{text}Does this show {c.high.split(';')[0]}? Answer yes or no.", () if self.chain else (photo,))
            for photo, text in zip(photos, evidence, strict=True)
            for c in concepts
        ]
        judged = self.asker.ask_checked(questions, parse_yes_no, 4, JUDGE_TEMPERATURE if self.chain else 0.0)
        scores = np.array([score for _, score in judged], float).reshape(len(photos), len(concepts))
        answers = iter(text.strip() for text, _ in judged)
        said["Judge"] = [" ".join(f"{c.name}: {next(answers)}" for c in concepts) for _ in photos]
        row_of = {photo: row for row, photo in enumerate(photos)}
        return [
            (
                scores[[a, b]] if np.isfinite(scores[[a, b]]).all() else None,
                [{"role": role, "text": f"A: {texts[a]}\nB: {texts[b]}"} for role, texts in said.items()],
            )
            for a, b in ((row_of[a], row_of[b]) for a, b in pairs)
        ]


def parse_scores(answer: str, concepts: Sequence[Concept]) -> np.ndarray:
    """``(2, concepts)``. Raises ``ValueError`` with what to tell the model."""
    given = json_object(answer)
    try:
        sides = [{name.strip().casefold(): score for name, score in given[side].items()} for side in "AB"]
        scores = np.array([[float(side[c.name.casefold()]) for c in concepts] for side in sides])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError('Give a number for every concept, by its exact name, under both "A" and "B".') from None
    if not ((scores >= 1) & (scores <= 10)).all():
        raise ValueError("Every score must be from 1 to 10.")
    return scores


def parse_yes_no(answer: str) -> float:
    if not (word := re.search(r"\b(yes|no)\b", answer.casefold())):
        raise ValueError("Say only yes or no.")
    return YES_SCORE if word[1] == "yes" else NO_SCORE
