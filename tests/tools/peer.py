"""Answers peer_check's case.json with this machine's built-in ops, in f32."""

import json
from pathlib import Path

import numpy as np

import oploader

case = json.loads(Path("case.json").read_text())
values, quantized = [], None
for declaration, value in case["arguments"]:
    kind = declaration.split(": ")[1].split("[")[0]
    if kind.startswith("type"):
        quantized = value
    if kind == "Q" and quantized != "i8":
        import ml_dtypes

        dtype = ml_dtypes.float8_e4m3fn
    else:
        dtype = {"i32": "i4", "i64": "i8", "Q": "i1"}.get(kind, "f4")
    values.append(np.array(value["data"]).astype(dtype).reshape(value["shape"]) if isinstance(value, dict) else value)
oploader.load("llm")[case["op"]](*values)
Path("case.json").write_text(
    json.dumps([v.astype("f8").ravel().tolist() if isinstance(v, np.ndarray) else 0 for v in values])
)
