"""Say which calibration an answer comes from, on how many labels, and how well it scored."""

from typing import Any

from perception.models import Calibration, Category

CONCEPT_SOURCES = {
    "bank": "Its concepts come from a model-written bank.",
    "vlm": "Its concepts are model-written.",
    "admin": "An admin chose its concepts.",
}


def caveat(category: Category) -> str:
    subject = "perceived, not actual, safety" if category.name == "safety" else "how a street looks, not how it is"
    return f"This is {subject}. It carries the biases of the people whose judgements it learnt from."


def is_calibrated(calibration: Calibration) -> bool:
    """Whether held-out votes set the scale of the probability."""
    return bool(calibration.report.get("votes") and calibration.report.get("methods"))


def label_count(report: dict[str, Any]) -> str:
    return " and ".join(f"{report[kind]:,} {kind}" for kind in ("votes", "ratings") if report.get(kind))


def headline(calibration: Calibration) -> dict[str, float] | None:
    """The held-out accuracy, with its interval, of what the calibration really uses: the starter is only global."""
    methods = calibration.report.get("methods")
    return methods["global" if calibration.is_starter else "calibrated"]["ties_wrong"]["accuracy"] if methods else None


def summary(calibration: Calibration) -> str:
    report = calibration.report
    if calibration.is_starter:
        origin = f"The starter calibration, fitted on {label_count(report)} from {report['source']}."
    else:
        start = ", starting from the starter calibration" if report["started_from_starter"] else ""
        origin = f"The calibration of {calibration.city.title}, fitted on {label_count(report)}{start}."
    if not (accuracy := headline(calibration)):
        return f"{origin} Its accuracy is not measured: {report.get('unmeasured', 'there are too few labels')}."
    judged = "decisive votes" if report["votes"] else "pairs of rated photos"
    return (
        f"{origin} It matched {accuracy['value']:.1%} of held-out {judged} "
        f"(95% interval {accuracy['low']:.1%} to {accuracy['high']:.1%})"
        f"{' there, and is untested here' if calibration.is_starter else ''}."
    )
