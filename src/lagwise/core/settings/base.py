"""What all groups of settings have in common."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from lagwise.core.errors import LagwiseError, suggest


class Section(BaseModel):
    """Frozen, and refuses unknown keys. A number is accepted as text: a column may be `2020`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate, and put the first fault in the user's terms."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise LagwiseError(_describe(error, dict(cls.leaves()))) from None

    @classmethod
    def leaves(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """Every key as users type it, with its field."""
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Section):
                yield from field.default.leaves(f"{prefix}{name}.")
            else:
                yield prefix + name, field


def flatten(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in nested settings, with its dotted key. A list's items share the list's."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from flatten(inner, f"{key}.{name}" if key else str(name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from flatten(inner, key)
    else:
        yield key, value


def _describe(error: ValidationError, fields: Mapping[str, FieldInfo]) -> str:
    fault = error.errors()[0]
    path = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        hint = _nearest(path, fields) or " `lagwise --help` lists them all."
        return f"{path} is not a setting.{hint}"
    if fault["type"] == "missing":
        return f"{path} is not set. `lagwise --help` lists its choices."
    key = next((key for key in fields if f"{path}.".startswith(f"{key}.")), None)
    if key is None:
        inner = ", ".join(key for key in fields if key.startswith(f"{path}."))
        return f"{path} is a group of settings, not one value. Set any of: {inner}."
    reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    meaning = f" ({key}: {fields[key].description})" if fields[key].description else ""
    return f"{key}={fault['input']!r} is not valid: {reason.rstrip('.')}.{meaning}"


def _nearest(path: str, fields: Mapping[str, FieldInfo]) -> str:
    """The right name in the wrong group, as in `target` for `data.target`, is nearest of all."""
    name = path.rpartition(".")[2]
    moved = [key for key in fields if key.rpartition(".")[2] == name]
    groups = {key.partition(".")[0] for key in fields}
    return f" Did you mean {moved[0]!r}?" if moved else suggest(path, [*fields, *sorted(groups)])
