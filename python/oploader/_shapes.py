"""Works out the outputs of a call from its inputs' shapes, which may be symbolic, by the parser's list of sources."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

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


class Solution:
    """`given` has each argument in order: a tensor as (shape, dtype's name), a dtype as its name, None if left out.

    Only what the outputs depend on is checked: the call itself checks the rest.
    """

    def __init__(self, op: Description, given: Sequence[Any], extremes: Mapping[str, Callable[..., Any]]):
        self.op = op
        self.operations = {**OPERATIONS, **extremes}
        self.values: dict[str, Any] = {}
        self.dtypes: dict[str, str] = {}
        self.leading: dict[str, list[Any]] = {}
        self.given = [self._read(argument, value) for argument, value in zip(op["arguments"], given, strict=True)]

    def outputs(self) -> list[tuple[list[Any], str]]:
        try:
            for source in self.op["sources"]:
                if source["name"] not in self.values and all(name in self.values for name in source["needs"]):
                    self._take(source)
            return [(self._shape(a), self._dtype(a)) for a in self.op["arguments"] if a["output"]]
        except _UnboundError as error:
            self._fail(f"pass its outputs, since {error} is not known while a graph is traced")
        except ZeroDivisionError:
            self._fail("a size divides by zero")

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

    def _fail(self, problem: str) -> NoReturn:
        raise ArgumentError(f"{self.op['name']}: {problem}") from None

    def _read(self, argument: Description, value: Any) -> Any:
        """Returns the value, with a tensor's leading dimensions made one."""
        name = argument["name"]
        if argument["form"] == "tensor":
            self.values[f"has({name})"] = int(value is not None or argument["output"])
            return None if value is None else (self._collapse(argument, value[0]), value[1])
        scalar = argument["default"] if value is None else value
        if argument["form"] == "choice":
            if scalar not in argument["choices"]:
                self._fail(f"{name} cannot be {scalar!r} ({argument['declaration']})")
            self.values[name] = argument["choices"].index(scalar)
        elif argument["form"] != "dtype":
            self.values[name] = int(scalar) if isinstance(scalar, bool) else scalar
        return value

    def _collapse(self, argument: Description, shape: list[Any]) -> list[Any]:
        dimensions = argument["dimensions"]
        leading = len(shape) - len(dimensions) + 1
        if leading < 0 if argument["starred"] else leading != 1:
            self._fail(f"{argument['name']} is {shape} ({argument['declaration']})")
        if not argument["starred"]:
            return shape
        self.leading.setdefault(dimensions[0], shape[:leading])
        return [math.prod(shape[:leading]), *shape[leading:]]

    def _take(self, source: Description) -> None:
        name, kind = source["name"], source["kind"]
        argument, given = self.op["arguments"][source["argument"]], self.given[source["argument"]]
        if kind == "dimension" and given is not None:
            position = source["dimension"]
            self.values[name] = self._size_that_fits(name, argument["dimensions"][position], given[0][position])
        elif kind == "absence" and given is None:
            self.values[name] = 0
        elif kind == "given type" and given is not None:
            self._set_type(name, given[1] if argument["form"] == "tensor" else given)
        elif kind == "default type":
            self._set_type(name, argument["default"])
        elif kind == "first type":
            self._set_type(name, self.op["types"][name][0])

    def _set_type(self, name: str, dtype: str) -> None:
        if dtype not in self.op["types"][name]:
            self._fail(f"{name} is {dtype}, but must be one of {', '.join(self.op['types'][name])}")
        self.dtypes[name], self.values[name] = dtype, self.op["dtype_ids"][dtype]

    def _size_that_fits(self, name: str, dimension: Expression, size: Any) -> Any:
        """The dimension is linear in the name, so two points give its line."""
        if dimension == name:
            return size
        self.values[name] = 0
        offset = self.evaluate(dimension)
        self.values[name] = 1
        slope = self.evaluate(dimension) - offset
        return 0 if slope == 0 else (size - offset) // slope

    def _dtype(self, output: Description) -> str:
        if output["type"] in self.op["types"] and output["type"] not in self.dtypes:
            self._fail(f"pass {output['name']}, since nothing else determines its dtype ({output['declaration']})")
        return self.dtypes.get(output["type"], str(output["type"]))

    def _shape(self, output: Description) -> list[Any]:
        dimensions = output["dimensions"]
        leading = self.leading.get(dimensions[0]) if output["starred"] else None
        return [*(leading or []), *map(self.evaluate, dimensions if leading is None else dimensions[1:])]
