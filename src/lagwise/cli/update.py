"""`command=update`: what it prints, and its exit status."""

from pathlib import Path

from lagwise.api.run import Run
from lagwise.api.terminal import Terminal
from lagwise.core.settings import Settings

NEEDS_ATTENTION = 3  # 1 is a refusal, and 2 a command line that cannot be parsed


def update(settings: Settings, run: Run, out: Path | None) -> int:
    with Terminal() as terminal:
        updated = run.update(
            refit=settings.refit,
            data_settings=settings.data.model_dump(exclude_unset=True),
            **settings.update.model_dump(),
        )
    from lagwise.store import write_table

    if out:
        write_table(updated.forecast, out)
    for note in updated.notes:
        terminal.say(note)
    for sentence in updated.attention:
        terminal.say(f"Needs attention: {sentence}", "yellow")
    terminal.say(f"Forecast: {out or updated.monitor.with_name('forecast.csv')}")
    terminal.say(f"Monitor: {updated.monitor}")
    return NEEDS_ATTENTION if settings.update.alert and updated.needs_attention else 0
