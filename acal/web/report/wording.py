"""Each statistic's name and its meaning in one plain sentence, for pages and the terminal."""

from acal.analysis.figure import Term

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
