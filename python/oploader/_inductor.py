"""Keeps torch.compile right where Inductor would go wrong with any custom op."""

import torch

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


def keep_offsets_of_views() -> None:
    """Without a lowering, Inductor takes a symbolic offset for 0, and the op writes the start of the view's base."""
    from torch._inductor import lowering
    from torch._inductor.virtualized import V

    def offset(tensor: object) -> object:
        value = V.graph.current_node.meta["val"]
        return value.node.expr if isinstance(value, torch.SymInt) else int(value)

    operation = torch.ops.aten.sym_storage_offset.default
    # An earlier graph may have left a fallback in its place.
    if operation not in lowering.lowerings or operation in lowering.fallbacks:
        lowering.fallbacks.discard(operation)
        lowering.lowerings[operation] = offset
