"""Keeps torch.compile right where Inductor would go wrong with any custom op."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensorMode

_tags: set[str] = set()


def key_caches_by(tag: str) -> None:
    """Inductor's disk caches know an op by its name alone, and keep its defaults and its outputs' shapes and dtypes."""
    _tags.add(tag)
    settings = getattr(torch.compiler, "config", None)
    if settings is None or not hasattr(settings, "cache_key_tag"):
        from torch._functorch import config as autograd_settings
        from torch._inductor import config as inductor_settings

        inductor_settings.fx_graph_cache = autograd_settings.enable_autograd_cache = False
        return
    # The program may have set its own since.
    own = settings.cache_key_tag.partition(" oploader:")[0]
    settings.cache_key_tag = f"{own} oploader:{','.join(sorted(_tags))}"


@functools.cache
def keep_offsets_of_views() -> None:
    """Inductor rebuilds a written view from its base and its offset in the storage, which it loses in three ways."""
    from torch._inductor import lowering
    from torch._inductor.fx_passes import joint_graph, post_grad
    from torch._inductor.virtualized import V

    # Without a lowering, a symbolic offset becomes 0.
    def lower_offset(tensor: object) -> object:
        value = V.graph.current_node.meta["val"]
        return value.node.expr if isinstance(value, torch.SymInt) else int(value)

    offset = torch.ops.aten.sym_storage_offset.default
    if offset not in lowering.lowerings or offset in lowering.fallbacks:
        lowering.fallbacks.discard(offset)
        lowering.lowerings[offset] = lower_offset

    # A copy that is to be written is replaced by its original, though that starts at another offset.
    for operation, (is_needless, source) in post_grad.noop_registry.items():
        if not getattr(operation, "is_view", False):
            post_grad.noop_registry[operation] = _only_from_the_start(is_needless, source), source

    # So is `x * 1` or `x + 0`.
    remove_no_ops = joint_graph.remove_no_ops

    def remove_unless_something_is_written(module: torch.fx.GraphModule, *args: Any, **kwargs: Any) -> None:
        if not any("auto_functionalized" in str(node.target) for node in module.graph.nodes):
            remove_no_ops(module, *args, **kwargs)

    joint_graph.remove_no_ops = remove_unless_something_is_written  # type: ignore[assignment]


def _only_from_the_start(is_needless: Callable[..., Any], source: Any) -> Callable[..., bool]:
    """`source` is the position of the tensor that is copied, or a function that picks it from the arguments."""

    def condition(*args: Any, **kwargs: Any) -> bool:
        original = source(args) if callable(source) else args[source]
        return _are_equal(original.storage_offset(), 0) and bool(is_needless(*args, **kwargs))

    return condition


def _are_equal(first: Any, second: Any) -> bool:
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(first == second)


@torch.library.custom_op("oploader::copy", mutates_args=())
def _opaque_copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.clone(memory_format=torch.contiguous_format)


_opaque_copy.register_fake(lambda tensor: tensor.new_empty(tensor.shape))


def _is_misplaced(view: Any) -> bool:
    """Whether it is a view of a tensor that itself starts inside its storage. Inductor counts that offset twice."""
    from torch._inductor import config

    # The older way, which is torch 2.5's, copies a view out of a buffer that does not have all of it.
    if not config.enable_auto_functionalized_v2:
        return not _are_equal(view.storage_offset(), 0)
    base = getattr(view, "_inference_mode_base", None) if torch.is_inference_mode_enabled() else view._base
    return base is not None and not _are_equal(base.storage_offset(), 0)


def write_misplaced_views_by_copy(overload: str, library: Any) -> None:
    """The op then writes copies, and torch's own copy_() takes them back."""

    def functionalize(mode: Any, op: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        dispatch: Callable[..., Any] = mode.__torch_dispatch__
        parameters = op._schema.arguments
        given = dict(zip((parameter.name for parameter in parameters), args, strict=False)) | kwargs
        written = [
            p.name for p in parameters if p.alias_info and p.alias_info.is_write and given.get(p.name) is not None
        ]
        if not any(_is_misplaced(given[name]) for name in written):
            return dispatch(op, types, args, kwargs)
        with mode:
            copies = {name: _opaque_copy(given[name]) for name in written}
            outputs = op(**(given | copies))
            for name, copy in copies.items():
                given[name].copy_(copy)
        return outputs

    torch.library.register_torch_dispatch(overload, FunctionalTensorMode, functionalize, lib=library)
