"""The verdict's sentences that only a classifier has."""

from lagwise.core.outcome import Outcome, probability_column
from lagwise.report import words

FEW_CASES = 20  # of a class in the holdout, below which its scores are mostly luck


def labels_right(outcome: Outcome) -> str:
    summary, rows = outcome.summary, outcome.holdout.dropna(subset="actual")
    if rows.empty:
        return ""
    counts, classes = rows["actual"].value_counts(), outcome.panel.classes
    right = (
        f"Its most likely label was right {words.percent(summary.holdout['accuracy'])} of the "
        f"time, where always saying {counts.index[0]!r} gets "
        f"{words.percent(counts.iloc[0] / len(rows))}."
    )
    if len(classes) > 2:
        return right
    said, came = rows[probability_column(classes[1])].mean(), counts.get(classes[1], 0) / len(rows)
    return (
        f"{right} It gave {classes[1]!r} a probability of {words.percent(said)} on average, and "
        f"that came in {words.percent(came)} of the rows."
    )


def class_worries(outcome: Outcome) -> list[str]:
    summary, classes = outcome.summary, outcome.panel.classes
    counts = outcome.holdout["actual"].value_counts().reindex(classes, fill_value=0)
    rare = [f"{label!r} ({count})" for label, count in counts.items() if count < FEW_CASES]
    worries = []
    if rare:
        worries.append(f"The holdout has few cases of {words.few(rare)}, so its scores are rough.")
    scored, folds = int(outcome.trials["folds"].max()), len(outcome.splits.folds)
    if 0 < scored < folds and (outcome.trials["status"] == "finished").any():
        worries.append(
            f"{words.metric_title(summary.metric)} is undefined on {folds - scored} of the {folds} "
            "backtest folds, for lack of a class. They were left out for every candidate."
        )
    return worries
