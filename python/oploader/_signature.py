"""How an op shows itself to help() and inspect."""

import keyword
from inspect import Parameter, Signature

# Its name, its declaration, whether it is an output, and its default or Ellipsis.
Argument = tuple[str, str, bool, object]


def signature(name: str, doc: str, arguments: list[Argument]) -> Signature:
    parameters: list[Parameter] = []
    # Python has no way to show a default that a required argument follows.
    last_required = max(
        (i for i, (_, _, output, default) in enumerate(arguments) if default is ... and not output), default=-1
    )
    for i, (argument, _, output, default) in enumerate(arguments):
        shown = Parameter.empty if i <= last_required else None if output else default
        spelt = f"{argument}_" if keyword.iskeyword(argument) else argument
        parameters.append(Parameter(spelt, Parameter.POSITIONAL_OR_KEYWORD, default=shown))
    return Signature(
        parameters + [Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in ("stream", "backend")]
    )


def document(name: str, doc: str, arguments: list[Argument]) -> str:
    sections = [doc] if doc else []
    for title, outputs in (("Args:", False), ("Returns:", True)):
        if lines := [f"    {declaration}" for _, declaration, output, _ in arguments if output == outputs]:
            sections.append("\n".join([title, *lines]))
    return "\n\n".join(sections)


def represent(name: str, doc: str, arguments: list[Argument]) -> str:
    inputs = ", ".join(declaration for _, declaration, output, _ in arguments if not output)
    outputs = ", ".join(declaration for _, declaration, output, _ in arguments if output)
    return f"<op {name}({inputs}){' -> ' if outputs else ''}{outputs}>"
