"""How often the score prefers an image's own caption to another image's, in a city that the caption job has done.

Refinement picks sentences with the same encoder that scores them, which favours the own caption. The first drafts,
which no image has filtered, are the fair test. The first 16 photos are left out: the rules were tuned on Seattle's.
"""

import argparse
import os

import django
import numpy as np

TUNING_PHOTOS = 16


def own_wins(scores: np.ndarray) -> tuple[float, float]:
    """``scores[i, j]`` is image i with caption j. The share of pairs won, ties lost, and its standard error."""
    wins = (scores.diagonal()[:, None] > scores).sum(1) / (len(scores) - 1)
    return wins.mean(), wins.std(ddof=1) / np.sqrt(len(wins))


def main() -> None:
    from regions.models import City
    from training.captions.drafts import write_drafts
    from training.captions.targets import city_targets
    from training.captions.writing import load_scorer, load_subjects
    from training.urbanvlp.captions.refinement import supported_sentences

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("city")
    city = City.objects.named(parser.parse_args().city)
    done = {t.image: t for t in city_targets(city) if t.recipe is not None and not t.imported}
    tuning = [target for target in done.values() if target.kind == "photo"][:TUNING_PHOTOS]
    held_out = [target for target in done.values() if target not in tuning]
    scorer = load_scorer()
    for kind in ("photo", "satellite"):
        subjects = list(load_subjects(city, [target for target in held_out if target.kind == kind]).values())
        if len(subjects) < 2:
            continue
        drafts = write_drafts(subjects, 0, "auto", lambda: None)
        refined = [supported_sentences(*pair, scorer.matcher) for pair in zip(subjects, drafts, strict=True)]
        print(f"{kind}: {sum(map(len, refined))} of {sum(map(len, drafts))} sentences are kept")
        for stage, texts in (("first drafts", drafts), ("refined", refined)):
            written = [i for i, text in enumerate(texts) if text]
            scores = np.array([[scorer.score(subjects[i], texts[j]) for j in written] for i in written])
            share, error = own_wins(scores)
            print(f"  {share:.1%} ± {error:.1%}  {scorer.name(subjects[0])}, {stage} of {len(written)} images")


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "urbanportal.settings")
    django.setup()
    main()
