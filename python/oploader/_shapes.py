"""Works out the outputs of a call from its inputs' shapes, which may be symbolic."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from ._core import ArgumentError

# As the "describe" task gives them: a number, a name, or [operation, operand...].
Expression = Any
Description = Mapping[str, Any]


def _divide(a: Any, b: Any) -> Any:
    """Towards zero, as C does."""
    return a // b if bool(a >= 0) == bool(b > 0) else -(-a // b)


def _next_pow2(value: Any) -> int:
    power = 1
    while power < value:
        power *= 2
    return power


def _test(compare: Callable[..., Any]) -> Callable[..., int]:
    return lambda *operands: 1 if compare(*operands) else 0


OPERATIONS: dict[str, Callable[..., Any]] = {
    "negate": operator.neg,
    "~": lambda a: -a - 1,
    "!": _test(lambda a: a == 0),
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - _divide(a, b) * b,
    "+": operator.add,
    "-": operator.sub,
    "<<": lambda a, b: a * 2 ** int(b),
    ">>": lambda a, b: a // 2 ** int(b),
    "<": _test(operator.lt),
    "<=": _test(operator.le),
    ">": _test(operator.gt),
    ">=": _test(operator.ge),
    "==": _test(operator.eq),
    "!=": _test(operator.ne),
    "&": lambda a, b: int(a) & int(b),
    "^": lambda a, b: int(a) ^ int(b),
    "|": lambda a, b: int(a) | int(b),
    "ceil_div": lambda a, b: -(-a // b) if b < 0 else (a + b - 1) // b,
    "next_pow2": _next_pow2,
    "sizeof": lambda dtype: dtype % 256 // 8,
}


class _UnboundError(Exception):
    pass


class Binding:
    """`arguments` has a tensor as (shape, dtype's name), a dtype as its name, and leaves defaults out.

    Only what the outputs depend on is checked: the call itself checks the rest.
    """

    def __init__(self, op: Description, arguments: Mapping[str, Any], extremes: Mapping[str, Callable[..., Any]]):
        self.op = op
        self.operations = {**OPERATIONS, **extremes}
        self.values: dict[str, Any] = {}
        self.dtypes: dict[str, str] = {}
        self.leading: dict[str, list[Any]] = {}
        dimensions: list[tuple[Expression, Any]] = []
        absent: list[Expression] = []
        for argument in op["arguments"]:
            given = arguments.get(argument["name"])
            if argument["form"] != "tensor":
                self._bind_scalar(argument, argument["default"] if given is None else given)
                continue
            self.values[f"has({argument['name']})"] = int(given is not None or argument["output"])
            if given is not None:
                dimensions += self._bind_tensor(argument, *given)
            elif not argument["output"]:
                absent += argument["dimensions"]
        for name, dtypes in op["types"].items():
            self.values[name] = op["dtype_ids"].get(self.dtypes.setdefault(name, dtypes[0]), 0)
        for _ in dimensions:
            dimensions = [pair for pair in dimensions if not self._solve(*pair)]
        for dimension in absent:
            self._solve(dimension, None)

    def outputs(self) -> list[tuple[list[Any], str]]:
        return [(self._shape(a), self.dtypes.get(a["type"], a["type"])) for a in self.op["arguments"] if a["output"]]

    def evaluate(self, expression: Expression) -> Any:
        if isinstance(expression, int):
            return expression
        if isinstance(expression, str):
            if expression in self.values:
                return self.values[expression]
            if expression not in self.op["let"]:
                raise _UnboundError(expression)
            return self.evaluate(self.op["let"][expression])
        name, first, *rest = expression
        if name in self.operations:
            return self.operations[name](*map(self.evaluate, expression[1:]))
        holds = bool(self.evaluate(first) != 0)
        if name == "?":
            return self.evaluate(rest[0 if holds else 1])
        return int(holds) if holds == (name == "||") else int(bool(self.evaluate(rest[0]) != 0))

    def _bind_scalar(self, argument: Description, value: Any) -> None:
        name = argument["name"]
        if argument["form"] == "dtype":
            self.dtypes[argument["type"]] = value
        elif argument["form"] == "choice":
            if value not in argument["choices"]:
                raise ArgumentError(f"{self.op['name']}: {name} cannot be {value!r} ({argument['declaration']})")
            self.values[name] = argument["choices"].index(value)
        else:
            self.values[name] = int(value) if isinstance(value, bool) else value

    def _bind_tensor(self, argument: Description, shape: list[Any], dtype: str) -> list[tuple[Expression, Any]]:
        if argument["type"] in self.op["types"]:
            self.dtypes.setdefault(argument["type"], dtype)
        dimensions = argument["dimensions"]
        leading = len(shape) - len(dimensions) + 1
        if leading < 0 if argument["starred"] else leading != 1:
            raise ArgumentError(f"{self.op['name']}: {argument['name']} is {shape} ({argument['declaration']})")
        if argument["starred"]:
            self.leading.setdefault(dimensions[0], shape[:leading])
            rows = 1
            for size in shape[:leading]:
                rows *= size
            shape = [rows, *shape[leading:]]
        return list(zip(dimensions, shape, strict=True))

    def _solve(self, dimension: Expression, size: Any) -> bool:
        """Binds the one unknown name of a dimension that is linear in it; to 0 without a size."""
        try:
            self.evaluate(dimension)
            return True
        except _UnboundError as error:
            (name,) = error.args
        if size is None or dimension == name:
            self.values[name] = 0 if size is None else size
            return True
        try:
            self.values[name] = 0
            offset = self.evaluate(dimension)
            self.values[name] = 1
            self.values[name] = (size - offset) // (self.evaluate(dimension) - offset)
            return True
        except _UnboundError:
            del self.values[name]
            return False

    def _shape(self, output: Description) -> list[Any]:
        dimensions = output["dimensions"]
        leading = self.leading.get(dimensions[0]) if output["starred"] else None
        try:
            return [*(leading or []), *map(self.evaluate, dimensions if leading is None else dimensions[1:])]
        except _UnboundError as error:
            raise ArgumentError(
                f"{self.op['name']}: pass {output['name']}, since {error} is not known while a graph is traced"
            ) from None
