"""The library's tasks, as functions. Each returns the report that the command prints with --json."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import ArgumentError, CompileError, Error, NotAvailableError, OpSet, _core, load

PathLike = str | os.PathLike[str]
Source = OpSet | PathLike | Mapping[str, Any]
Report = dict[str, Any]
Progress = Callable[[int, int, str], object]


def to_json(value: object, error: type[Error]) -> str:
    try:
        return json.dumps(value, default=lambda v: dict(v) if isinstance(v, Mapping) else os.fspath(v))
    except (TypeError, ValueError, RecursionError) as cause:
        raise error(f"it cannot be written as JSON: {cause}") from None


def run(
    task: str,
    ops: Source | None = None,
    options: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    reference: Callable[[str, list[Any], list[Any]], bool] | None = None,
) -> Report:
    op_set = ops if ops is None or isinstance(ops, OpSet) else load(ops)
    given = to_json({name: value for name, value in (options or {}).items() if value is not None}, ArgumentError)
    report: Report = json.loads(_core.run_task(task, op_set and op_set._source.handle, given, progress, reference))
    return report


def _as_list(items: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [items] if isinstance(items, str | os.PathLike) else list(items)


def stats() -> Report:
    """Counts of this process's compiles and hits, and under "loaded" where each kernel came from."""
    return run("stats")


def devices() -> list[Report]:
    """Every plugin's devices. This starts their drivers."""
    found: list[Report] = run("devices")["devices"]
    return found


def inspect(ops: Source | None = None, targets: str | Iterable[str] = ()) -> Report:
    """What `oploader inspect --json` prints."""
    return run("inspect", ops, {"targets": _as_list(targets)})


def warm(
    ops: Source,
    targets: str | Iterable[str] = (),
    *,
    records: PathLike | Iterable[PathLike] = (),
    variants: str | Iterable[str] = (),
    bundle: PathLike | None = None,
    shard: tuple[int, int] = (0, 1),
    jobs: int | None = None,
    check: bool = False,
    skip_unavailable: bool = False,
    commit: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Builds variants into the cache or a bundle, as `oploader warm` does.

    After trying them all, raises CompileError if any failed and NotAvailableError if any is missing. The error has
    the report as `.report`.
    """
    options = {"targets": _as_list(targets), "records": _as_list(records), "bundle": bundle, "jobs": jobs}
    flags = {"shard": shard[0], "shards": shard[1], "check": check, "skip_unavailable": skip_unavailable}
    report = run("warm", ops, {**options, **flags, "variants": _as_list(variants), "commit": commit}, progress)
    lines = [f"{job['variant']} for {job['target']}: {job['reason']}" for job in report["failed"] + report["missing"]]
    return _checked(
        report,
        CompileError if report["failed"] else NotAvailableError,
        lines + report["uncovered"] or report["obsolete"],
    )


def verify(
    ops: Source, reference: Mapping[str, Callable[..., Any]] | None = None, *, only: str | Iterable[str] = ()
) -> Report:
    """Runs every impl on every device, and raises Error (with the report as `.report`) if one is wrong.

    `reference` maps op names to functions that stand in for the CPU impl. Each takes the op's args, with tensors as
    NumPy arrays of float64 or int64, changes the `mut` ones in place, and returns the outputs.
    """
    op_set = ops if isinstance(ops, OpSet) else load(ops)
    functions = reference or {}
    for name in functions:
        op_set[name]

    def ask(name: str, inputs: list[Any], outputs: list[Any]) -> bool:
        if name in functions:
            _run_reference(name, functions[name], inputs, outputs)
        return name in functions

    report = run("verify", op_set, {"ops": _as_list(only)}, reference=ask if functions else None)
    failed = [result for result in report["results"] if result["status"] == "failed"]
    return _checked(report, Error, [f"{r['op']} impl {r['impl']} on {r['target']}: {r['detail']}" for r in failed])


def _checked(report: Report, kind: type[Error], lines: list[str]) -> Report:
    if report["ok"]:
        return report
    error = kind("\n".join(lines))
    vars(error)["report"] = report
    raise error


def _run_reference(name: str, function: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> None:
    import numpy

    def view(tensor: tuple[memoryview, bool, list[int]]) -> Any:
        memory, holds_floats, shape = tensor
        return numpy.frombuffer(memory, numpy.float64 if holds_floats else numpy.int64).reshape(shape)

    # Copies, since the function may keep them and the library's memory goes away.
    arguments = [view(value).copy() if isinstance(value, tuple) else value for value in inputs]
    returned = function(*arguments)
    results = [] if not outputs else [returned] if len(outputs) == 1 else list(returned)
    shapes = [list(numpy.shape(result)) for result in results]
    if shapes != [output[2] for output in outputs]:
        raise ArgumentError(f"the reference for {name} returned shapes {shapes}, not {[o[2] for o in outputs]}")
    for value, result in zip(inputs + outputs, arguments + results, strict=True):
        if isinstance(value, tuple):
            view(value)[...] = result
