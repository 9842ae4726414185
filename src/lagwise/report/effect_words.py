"""An intervention's effect in plain sentences."""

from collections.abc import Callable

from lagwise.core.effect import LEVEL, Effect
from lagwise.core.outcome import Summary
from lagwise.report import words


def all_effects(summary: Summary) -> list[Effect]:
    return [summary.effect, *summary.other_effects] if summary.effect else []


def effect_sentences(summary: Summary) -> list[str]:
    found = all_effects(summary)
    return [line for effect in found for line in (f"{headline(effect)}.", *statements(effect))]


def headline(effect: Effect) -> str:
    if effect.low is None or effect.high is None:
        return f"Too little history to tell whether {effect.target} changed"
    if effect.low <= 0 <= effect.high:
        return f"No clear change in {effect.target} after the intervention"
    side = "higher" if effect.mean > 0 else "lower"
    return f"After the intervention, {effect.target} was {side} than expected"


def interval(low: float | None, high: float | None, shown: Callable[[float], str]) -> str:
    if low is None:
        return "no interval"
    top = "no upper limit" if high is None else shown(high)
    return f"{LEVEL:.0%} interval: {shown(low)} to {top}"


def signed_percent(share: float) -> str:
    return ("+" if share >= 0.0005 else "") + words.percent(share)


def statements(effect: Effect) -> list[str]:
    share = "" if effect.relative is None else f", or {signed_percent(effect.relative)}"
    found = [
        f"From {effect.start} to {effect.end} it came to "
        f"{words.number(effect.observed)}, against {words.number(effect.expected)} expected: an "
        f"excess of {words.signed(effect.total)} "
        f"({interval(effect.total_low, effect.total_high, words.signed)}){share}."
    ]
    if not effect.placebos:
        return [*found, "The history is too short to try the same analysis at placebo dates."]
    found.append(
        f"At {words.count(effect.placebos, 'placebo date')} before the intervention, the same "
        f"analysis found an effect at {effect.false_alarms or 'none'}."
    )
    if effect.false_alarms > max(1, 3 * (1 - LEVEL) * effect.placebos):
        found.append("That is more than chance would give, so the interval may be too narrow.")
    return found
