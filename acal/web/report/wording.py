"""Each statistic's name and its meaning in one plain sentence, for pages and the terminal."""

from typing import NamedTuple

from acal.analysis.evaluation import ENOUGH_ANSWERS, Evaluation
from acal.analysis.figure import Figure
from acal.numbers import percent


class Term(NamedTuple):
    name: str
    meaning: str
    lower_is_better: bool = False
    is_share: bool = False


TERMS = {
    "krippendorff_alpha": Term(
        "Krippendorff's alpha",
        "How far the team agrees beyond chance: 1 is perfect, and 0 is no better than guessing.",
    ),
    "fleiss_kappa": Term(
        "Fleiss's kappa", "Agreement beyond chance for the whole team, counting exact matches only."
    ),
    "cohen_kappa": Term(
        "Cohen's kappa",
        "Agreement beyond chance between two people on the items they share, averaged over pairs.",
    ),
    "gwet_ac1": Term(
        "Gwet's AC1", "Agreement beyond chance that holds up when one label is far more common."
    ),
    "cohen_kappa_linear": Term(
        "Cohen's kappa, linear", "Cohen's kappa where a miss counts by its steps on the scale."
    ),
    "cohen_kappa_quadratic": Term(
        "Cohen's kappa, quadratic",
        "Cohen's kappa where near misses count little and far ones much.",
    ),
    "gwet_ac2_linear": Term(
        "Gwet's AC2, linear", "Gwet's figure where a miss counts by its steps on the scale."
    ),
    "gwet_ac2_quadratic": Term(
        "Gwet's AC2, quadratic", "Gwet's figure where near misses count little and far ones much."
    ),
    "pairwise_agreement": Term(
        "Pairwise agreement",
        "How often two people gave the same answer to the same item.",
        is_share=True,
    ),
    "percent_agreement": Term(
        "Overall agreement",
        "The share of items with two or more answers on which everyone agreed.",
        is_share=True,
    ),
    "span_f1": Term(
        "Span F1, exact",
        "How often a span of one person's was marked by another too, with the same ends and label.",
    ),
    "span_f1_overlap": Term(
        "Span F1, overlapping", "The same, but any overlap with a span of that label is a match."
    ),
    "token_alpha": Term(
        "Alpha over tokens",
        "Agreement beyond chance on the label of each word, or its lack of one.",
    ),
    "entropy": Term(
        "Entropy",
        "Entropy is how split an item's answers are: 0 when all agree, 0.69 for an even split "
        "between two labels.",
    ),
    "f1": Term(
        "F1", "How well the top prediction matches the majority, each label counting equally."
    ),
    "js": Term(
        "JS", "How far the predicted mix of opinions is from the real one, from 0 to 0.69.", True
    ),
    "f1_annotator": Term("F1 per annotator", "F1 against each person's own answers, averaged."),
    "js_annotator": Term(
        "JS per annotator",
        "JS against each person's own answers, averaged; it rewards boldness.",
        True,
    ),
    "f1_worst": Term(
        "F1, worst-off", "F1 for the tenth of annotators whom the model serves worst."
    ),
    "js_worst": Term(
        "JS, worst-off", "JS for the tenth of annotators served worst; it rewards hedging.", True
    ),
    "accuracy": Term(
        "Accuracy", "The share of items whose top prediction is the majority's label."
    ),
    "precision": Term(
        "Precision", "How often a predicted label is the majority's, averaged over labels."
    ),
    "recall": Term("Recall", "How often the majority's label is predicted, averaged over labels."),
    "cross_entropy": Term(
        "Cross-entropy", "How surprised the model is by the answers; honest odds score best.", True
    ),
    "cross_entropy_annotator": Term(
        "Cross-entropy per annotator", "The surprise at each person's answers, averaged.", True
    ),
    "cross_entropy_worst": Term(
        "Cross-entropy, worst-off", "The surprise at the tenth of annotators served worst.", True
    ),
}

PRIOR_SOURCES = {
    "training": "the training items",
    "unscored": "the labelled items that were not scored",
    "scored": "the scored items",
}

_BANDS = (
    (0.8, "high", "The labels hardly depend on who gave them."),
    (0.667, "substantial", "People mostly see these items alike, with some real differences."),
    (0.4, "moderate", "People share a core view but often differ, so keep every answer."),
    (0.1, "low", "The label depends much on who was asked, so a single answer says little."),
    (-0.1, "near chance", "People agree about as often as they would by guessing."),
    (float("-inf"), "below chance", "People differ systematically; check the instructions."),
)


class Conclusion(NamedTuple):
    headline: str
    detail: str


def verdict(alpha: Figure) -> Conclusion:
    """What a value of alpha means for someone who has never met it."""
    if alpha.value is None:
        return Conclusion("Agreement cannot be measured", alpha.reason or "")
    if alpha.n < ENOUGH_ANSWERS:
        return Conclusion(
            "Too early to judge agreement",
            f"It takes at least {ENOUGH_ANSWERS} items with two or more answers.",
        )
    word, detail = _band(alpha.value)
    low, high = (_band(end)[0] for end in alpha.ci or (alpha.value, alpha.value))
    if low != high:
        detail += f" With more items it could prove anywhere from {low} to {high}."
    return Conclusion(f"Agreement is {word}", detail)


def model_verdict(evaluation: Evaluation) -> str:
    """How a model stands against the prior, by JS."""
    scores, prior = evaluation.scores, evaluation.prior
    if scores.items < ENOUGH_ANSWERS:
        return "Too few items to judge the model"
    gain = 1 - scores.js / prior.js if prior.js > 1e-6 else 0
    closer = percent(gain) if gain >= 0.02 else "no"
    return f"The model comes {closer} closer to the team's opinions than the prior"


def _band(value: float) -> tuple[str, str]:
    return next((word, detail) for floor, word, detail in _BANDS if value >= floor)
