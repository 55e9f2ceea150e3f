"""Stands in for XTDK's clang++, CANN's bisheng and the compiler behind aclrtc, by the name that it is run under.

It builds for the CPU, against the stand-in headers, with each <<<>>> rewritten as a call.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

ARCHITECTURES = {"--xpu-arch": ["xpu1", "xpu2", "xpu3"], "--npu-arch": ["dav-2002", "dav-2201", "dav-3510"]}
LAUNCH = re.compile(r"([\w:]+(?:<[^<>;]*>)?)\s*<<<(.*?)>>>", re.S)
C_KERNEL = re.compile(r'extern "C"\s+__attribute__\(\(used\)\)\s+void\s+(\w+)')


def take(words, option, count=1):
    """Removes an option and its values, and returns them."""
    at = words.index(option) if option in words else len(words)
    taken, words[at : at + 1 + count] = words[at : at + 1 + count], []
    return taken


def main(tool, *arguments):
    words, tool = list(arguments), Path(tool)
    xtdk, run_time = tool.name == "clang++", tool.name == "libasrtc.so"
    option = "--xpu-arch" if xtdk else "--npu-arch"
    architecture = next((word.partition("=")[2] for word in words if word.startswith(option)), None)
    if architecture not in ARCHITECTURES[option] or (run_time and architecture == "dav-2002"):
        sys.exit(f"error: unsupported {option}={architecture}")
    if xtdk and take(words, "-x") != ["-x", "xpu"]:
        sys.exit("error: the language is not xpu")
    if xtdk and str(tool.parent.parent / "shlib") not in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
        sys.exit("error while loading shared libraries: libLLVM.so")
    if not xtdk and not os.environ.get("ASCEND_HOME_PATH"):
        sys.exit("error: ASCEND_HOME_PATH is not set")

    (source,) = [word for word in words if word.endswith((".xpu", ".asc"))]
    dependencies = take(words, "-MD", 0) + take(words, "-MF")
    words = [word for word in words if word != source and not word.startswith((option, "--target="))]
    root = tool.parents[1 if xtdk else 3]
    headers = [word for word in words if word.startswith(("-I", "-D"))] + ["-isystem", str(root / "include")]
    compiler = ["clang++" if xtdk else "c++", "-std=c++17"]
    preprocess = [
        *compiler,
        "-E",
        "-xc++",
        f'-DSTAND_IN_ARCHITECTURE="{architecture}"',
        *headers,
        *dependencies,
        source,
    ]
    text = subprocess.run(preprocess, stdout=subprocess.PIPE, text=True, check=True).stdout
    text = LAUNCH.sub(r"stand_in::Described<&\1>::launch(\2)", text)
    if run_time:
        text += f'extern "C" const char stand_in_device_elf[] = "{architecture}";\n'
        for name in C_KERNEL.findall(re.sub(r"(?m)^#.*", "", text)):
            text += f'extern "C" const auto {name}_record = stand_in::Described<&{name}>::kRecord;\n'
        words += ["-shared", "-fPIC", "-O1", "-fno-gnu-unique", f"-L{root / 'lib64'}", "-lacl_rt"]
    subprocess.run([*compiler, "-w", "-xc++-cpp-output", "-", "-xnone", *words], input=text, text=True, check=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except subprocess.CalledProcessError:
        sys.exit(1)
