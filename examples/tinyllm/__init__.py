"""A small inference engine for Llama-style models. Only the embedding lookup, the matrix products and prefill
attention are torch's; the rest is oploader's built-in op set."""

from .engine import generate
from .model import Llama

__all__ = ["Llama", "generate"]
