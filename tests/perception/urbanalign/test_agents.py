import numpy as np
import pytest
from PIL import Image

from perception.urbanalign.agents import AgentScorer, parse_scores
from perception.urbanalign.asking import Asker
from perception.urbanalign.calibrating import CalibrationError, Options, calibrate
from perception.urbanalign.concepts import PRESETS, bank
from tests.perception.streets import ScriptedVLM, streets, votes_on

SAFETY, CONCEPTS = PRESETS["safety"], bank()[:2]
FIRST, SECOND = np.array([0]), np.array([1])


def asker(vlm, reds=(255, 0), cache=None):
    photos = [Image.new("RGB", (2, 2), (int(red), 0, 0)) for red in reds]
    return Asker(
        vlm, [f"hash{-number}" for number in range(len(reds))], photos.__getitem__, {} if cache is None else cache
    )


def test_the_chain_passes_each_agents_words_on_and_keeps_them():
    vlm = ScriptedVLM()
    scores = AgentScorer(asker(vlm), SAFETY).score(CONCEPTS, FIRST, SECOND)

    assert (scores.left.tolist(), scores.right.tolist()) == ([[10, 10]], [[1, 1]])
    assert [temperature for _, temperature in vlm.asked] == [0.3, 0.5, 0.1]
    assert "Remark 1" in vlm.asked[1][0].text and "Remark 2" in vlm.asked[2][0].text
    assert [turn["role"] for turn in scores.transcripts[0]] == ["Photos", "Observer", "Debater", "Judge"]
    assert scores.transcripts[0][0]["text"].startswith("A is the right")


def test_a_swapped_pair_and_a_photo_against_itself_cost_no_call():
    vlm, cache = ScriptedVLM(), {}
    first = AgentScorer(asker(vlm, cache=cache), SAFETY, chain=False).score(CONCEPTS, FIRST, SECOND)
    again = AgentScorer(asker(vlm, cache=cache), SAFETY, chain=False).score(
        CONCEPTS, np.array([1, 0]), np.array([0, 0])
    )
    assert [temperature for _, temperature in vlm.asked] == [0]
    assert again.difference.tolist() == [(-first.difference[0]).tolist(), [0, 0]]


@pytest.mark.parametrize("b", ['{"Street trees": 11}', '{"Street trees": NaN}', '{"Other": 3}', "[3]", '{"Street'])
def test_bad_scores_are_refused(b):
    with pytest.raises(ValueError, match=r"JSON|concept|1 to 10"):
        parse_scores(f'{{"A": {{"street trees": 3}}, "B": {b}}}', CONCEPTS[:1])


def test_an_unusable_answer_is_asked_for_once_more_and_is_then_missing():
    vlm = ScriptedVLM(lambda prompt: "The left one.")
    scores = AgentScorer(asker(vlm), SAFETY, chain=False).score(CONCEPTS, FIRST, SECOND)
    assert np.isnan(scores.difference).all()
    assert len(vlm.asked) == 2 and "valid JSON" in vlm.asked[1][0].text


def test_a_compact_model_is_asked_one_plain_thing_at_a_time():
    def answer(prompt):
        if prompt.images:
            return "Leafy." if prompt.images[0].getpixel((0, 0))[0] else "Bare."
        return "Yes." if "Leafy" in prompt.text else "No."

    vlm = ScriptedVLM(answer)
    vlm.is_compact = True
    scores = AgentScorer(asker(vlm), SAFETY).score(CONCEPTS, FIRST, SECOND)
    assert (scores.left.tolist(), scores.right.tolist()) == ([[8, 8]], [[3, 3]])
    assert max(len(prompt.images) for prompt, _ in vlm.asked) == 1


def test_a_capable_model_mines_concepts_and_its_scores_are_calibrated():
    photos, liking = streets(120)
    vlm = ScriptedVLM()
    reds = np.interp(liking, [liking.min(), liking.max()], [0, 255])
    options = Options("single", propose=True, trials=2, repeats=1, vlm_pairs=90)

    calibrator, report = calibrate(SAFETY, votes_on(liking, 200, 0.3), photos, options, asker=asker(vlm, reds))

    assert 2 <= len(vlm.asked[0][0].images) <= 10 and "high, rated" in vlm.asked[0][0].text
    assert [concept.name.split()[0] for concept in calibrator.concepts] == ["Feature"] * 5
    assert report["votes"] == 90 and report["tested_pairs"] < 65
    assert report["methods"]["calibrated"]["by_sign"]["accuracy"]["value"] > 0.85


def test_a_model_that_never_answers_usably_gives_no_calibration():
    photos, liking = streets(20)
    mute = asker(ScriptedVLM(lambda prompt: ""), [0] * 20)
    with pytest.raises(CalibrationError, match="only 0 of 12 pairs"):
        calibrate(SAFETY, votes_on(liking, 12), photos, Options("single"), concepts=CONCEPTS, asker=mute)
