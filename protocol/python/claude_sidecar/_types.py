"""Checks values against the host's own types."""

import dataclasses
import sys
import types
import typing
from typing import Any


def adapter_for(subject: Any) -> Any:
    """A pydantic adapter for a type, or for the arguments of a function."""
    from pydantic import TypeAdapter  # Slow to import, and a host with no tools or output never needs it.

    if sys.version_info < (3, 12):
        _admit_typed_dicts(subject, set())
    return TypeAdapter(subject)


def _admit_typed_dicts(subject: Any, seen: set[object]) -> None:
    """Before Python 3.12, pydantic refuses a `typing.TypedDict` that does not bring a schema of its own."""
    for argument in typing.get_args(subject):
        _admit_typed_dicts(argument, seen)
    subject = typing.get_origin(subject) or subject
    is_record = isinstance(subject, type) and (dataclasses.is_dataclass(subject) or issubclass(subject, (dict, tuple)))
    if not (is_record or isinstance(subject, types.FunctionType)) or subject in seen:
        return
    seen.add(subject)
    try:
        hints = typing.get_type_hints(subject, localns={subject.__name__: subject}, include_extras=True)
    except NameError:
        return  # Pydantic looks for the name in more places, and else tells which one it is.
    for hint in hints.values():
        _admit_typed_dicts(hint, seen)
    if typing.is_typeddict(subject) and not hasattr(subject, "__get_pydantic_core_schema__"):
        twin = _twin_of(subject, hints)

        def schema(source: Any, handler: Any) -> Any:
            arguments = typing.get_args(source)
            return handler.generate_schema(twin[arguments] if arguments else twin)

        subject.__get_pydantic_core_schema__ = schema


def _twin_of(original: Any, hints: dict[str, Any]) -> Any:
    """The same fields in the `TypedDict` of typing_extensions, which pydantic brings and accepts."""
    import typing_extensions

    extensions: Any = typing_extensions
    generic: Any = typing.Generic

    def marked(name: str, hint: Any) -> Any:
        is_marked = typing.get_origin(hint) in (extensions.Required, extensions.NotRequired)
        return hint if is_marked or name in original.__required_keys__ else extensions.NotRequired[hint]

    fields = {name: marked(name, hint) for name, hint in hints.items()}
    body = {"__annotations__": fields, "__module__": original.__module__, "__doc__": original.__doc__}
    parameters = getattr(original, "__parameters__", ())
    bases = (extensions.TypedDict, generic[parameters]) if parameters else (extensions.TypedDict,)
    twin: Any = types.new_class(original.__name__, bases, exec_body=lambda namespace: namespace.update(body))
    if config := getattr(original, "__pydantic_config__", None):
        twin.__pydantic_config__ = config
    return twin
