"""Makes a tool of a function."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypedDict, TypeVar, overload

from . import wire
from ._callbacks import invoke
from ._errors import ToolError
from ._types import adapter_for

if TYPE_CHECKING:
    from typing_extensions import Unpack

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Content:
    """Return it from a tool to give the model images as well as text."""

    blocks: Sequence[wire.OutputBlock]


class ToolOptions(TypedDict, total=False):
    name: str
    """Default: the function's."""
    description: str
    """Default: the function's docstring."""
    ask: bool
    """Each call goes to `on_permission` first. By default a tool is approved."""
    read_only: bool
    """It changes nothing, so calls may run side by side."""
    input_schema: dict[str, Any]
    """A JSON Schema in place of the annotations. The arguments then come as keywords, unchecked."""


class Tool(Generic[Arguments, Returned]):
    """A function that the model can call. Your own code can still call it too."""

    def __init__(self, function: Callable[Arguments, Returned], options: ToolOptions) -> None:
        if not callable(function):
            raise TypeError(f"a tool must be a function, not {type(function).__name__}")
        if unknown := options.keys() - ToolOptions.__annotations__.keys():
            raise TypeError(f"tool() has no option {', '.join(sorted(unknown))}")
        named = function.func if isinstance(function, partial) else function
        self.function = function
        self.name: str = options.get("name") or getattr(named, "__name__", "")
        if not self.name or self.name == "<lambda>":
            raise TypeError("this tool has no name; give it one with tool(function, name=...)")
        self._call_parameters: list[str] = []
        self._adapter = None if "input_schema" in options else self._read_signature()
        self.definition: wire.HostTool = {
            "name": self.name,
            "description": options.get("description") or inspect.getdoc(named) or self.name,
            "input_schema": self._adapter.json_schema() if self._adapter else options["input_schema"],
            "read_only": options.get("read_only"),
            "approved": not options.get("ask"),
        }

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        return self.function(*args, **kwargs)

    async def answer(self, call: wire.ToolCall) -> wire.ToolResult:
        """Checks the arguments of a `tool.call`, runs the function, and gives the result for the wire."""
        from pydantic import ValidationError
        from pydantic_core import to_json

        try:
            arguments = (
                self._adapter.validate_json(json.dumps(call["arguments"])) if self._adapter else call["arguments"]
            )
        except ValidationError as error:
            flaws = [f"{'.'.join(map(str, flaw['loc']))}: {flaw['msg']}" for flaw in error.errors()]
            return {"content": f"Invalid arguments for {self.name}: {'; '.join(flaws)}", "is_error": True}
        try:
            value = await invoke(self.function, **arguments, **dict.fromkeys(self._call_parameters, call))
        except ToolError as error:
            return {"content": str(error), "is_error": True}
        if isinstance(value, Content):
            return {"content": list(value.blocks)}
        return {"content": value if value is None or isinstance(value, str) else to_json(value).decode()}

    def _read_signature(self) -> Any:
        """A pydantic adapter that checks the arguments, and gives them without calling the function."""
        parameters = []
        for parameter in inspect.signature(self.function, eval_str=True).parameters.values():
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise TypeError(f"the model passes arguments by name, so {self.name} can't take `{parameter}` by place")
            if parameter.annotation is wire.ToolCall:
                self._call_parameters.append(parameter.name)
            elif parameter.kind is parameter.VAR_KEYWORD:
                parameters.append(parameter)
            else:
                parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

        def collect(**arguments: Any) -> dict[str, Any]:
            return arguments

        stand_in: Any = collect
        stand_in.__signature__ = inspect.Signature(parameters)
        stand_in.__annotations__ = {
            each.name: each.annotation for each in parameters if each.annotation is not each.empty
        }
        return adapter_for(stand_in)


@overload
def tool(function: Callable[Arguments, Returned], /, **options: "Unpack[ToolOptions]") -> Tool[Arguments, Returned]: ...
@overload
def tool(**options: "Unpack[ToolOptions]") -> Callable[[Callable[Arguments, Returned]], Tool[Arguments, Returned]]: ...
def tool(function: Any = None, /, **options: "Unpack[ToolOptions]") -> Any:
    """Gives a tool options, as in `@tool(ask=True)`. Without any, the bare function will do."""
    return partial(Tool, options=options) if function is None else Tool(function, options)
