"""The `oploader` command: hands over to the native program, telling it what only Python knows."""

import os
import sys

from . import Error, _package_path


def main() -> None:
    environment = {**os.environ, "OPLOADER_PACKAGE_PATH": _package_path(), "OPLOADER_PYTHON": sys.executable}
    names = [word.removeprefix("--opset=") for word in sys.argv[2:]]
    here = os.path.dirname(__file__)
    if any(name.replace("-", "_").isidentifier() and not name.startswith("-") for name in names):
        from ._packages import registered_op_sets

        try:
            environment["OPLOADER_OP_SETS"] = registered_op_sets(names)
        except Error as error:
            sys.exit(f"oploader: {error}")
    program = os.path.join(here, "bin", "oploader")
    # The program looks for its library beside its real file, which in an install made of links may lie anywhere.
    if not os.path.exists(os.path.join(os.path.dirname(os.path.realpath(program)), "../lib/liboploader.so")):
        folders = [os.path.join(here, "lib"), os.environ.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    os.execve(program, ["oploader", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
