"""How large a fit is: its rows, its counted work, and a smaller version of it for racing."""

from lagwise.core.settings.model import ModelConfig
from lagwise.features.layout import Layout
from lagwise.models.families import family
from lagwise.models.fidelity import fewer_rows, fewer_trees

_STEPS_PER_ORIGIN = 8  # of a pooled model's rows: more origins are more varied, and cost more
_CELLS_PER_ROW = 150  # bounds the lag matrix of a long window
_FEWEST_ROWS, _REPEATS = 2000, 10


def origin_budget(config: ModelConfig, layout: Layout) -> int:
    if config.multi_models != "pooled":
        return config.max_rows
    targets = layout.of("target")
    by_rows = config.max_rows / (len(targets) * min(layout.chunk, _STEPS_PER_ORIGIN))
    by_cells = _CELLS_PER_ROW * config.max_rows / sum(len(channel.lags) for channel in targets)
    fewest = config.max_rows / (len(targets) * layout.chunk)
    return max(2, int(max(fewest, min(by_rows, by_cells))))


def rows(config: ModelConfig, layout: Layout, positions: int) -> int:
    """Rows of each fitted model, given the number of training positions over all series."""
    if config.multi_models != "pooled":
        return min(config.max_rows, positions)
    values = positions * len(layout.of("target"))
    # A value is the label of one row for each step. More repeats are only memorised.
    return min(config.max_rows, values * layout.chunk, max(_FEWEST_ROWS, values * _REPEATS))


def reduced(config: ModelConfig, layout: Layout, positions: int, fidelity: float) -> ModelConfig:
    """The recipe at `fidelity` of its work: fewer rows, and fewer trees with longer strides."""
    kept = fewer_rows(rows(config, layout, positions), _FEWEST_ROWS, fidelity)
    return config.model_copy(
        update={"max_rows": kept, "params": fewer_trees(config.params, fidelity)}
    )


def work(config: ModelConfig, layout: Layout, positions: int, levels: int) -> float:
    """Roughly the seconds that one fit takes on one core. Counted, never timed."""
    if config.multi_models == "pooled":
        models = 1
        features = 60 + 18 * len(layout.of("future")) + 6 * len(layout.of("past"))
    else:
        models = len(layout.steps) * len(layout.of("target"))
        features = sum(len(c.lags) for c in layout.of("target", "past", "future")) + 5
    models *= levels if config.likelihood == "quantile" else 1
    # Each tree costs something however few rows it has.
    cells = (rows(config, layout, positions) + 3000) * features / 1e6
    fitting = family(config.family).work * config.params.get("n_estimators", 1)
    return float(models * cells * (fitting + 0.15))
