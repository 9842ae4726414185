"""Templates to one self-contained page."""

import contextlib
import functools
import os
from importlib import metadata, resources
from typing import Any

import jinja2
import platformdirs
from markupsafe import Markup

from lagwise.report import marks, words


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lagwise.report"),
        bytecode_cache=_compiled_templates(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals.update(words=words, theme=marks.THEME, asset=_asset, vega=_vega)
    return environment


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling the templates takes as long as drawing a small report, so they are kept."""
    folder = platformdirs.user_cache_path("lagwise")
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return jinja2.FileSystemBytecodeCache(str(folder)) if os.access(folder, os.W_OK) else None


def _asset(name: str) -> Markup:
    return Markup(resources.files("lagwise.report").joinpath("assets", name).read_text("utf-8"))


@functools.cache
def _vega() -> Markup:
    """The charting library. Bundling it takes longer than drawing a report, so it is kept."""
    name = f"vega-{metadata.version('vl-convert-python')}.js"
    kept = platformdirs.user_cache_path("lagwise") / name
    with contextlib.suppress(OSError):
        return Markup(kept.read_text("utf-8"))

    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):  # a read-only home costs only time
        kept.parent.mkdir(parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{os.getpid()}")
        partial.write_text(script, "utf-8")
        partial.replace(kept)
    return Markup(script)
