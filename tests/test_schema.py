"""The JSON Schema, beside the parser."""

import copy
import json
import re

import jsonschema
import pytest
from helpers import PACKAGE, ROOT, manifest, one_impl

import oploader

SCHEMA = json.loads((PACKAGE / "share/oploader/manifests/manifest.schema.json").read_text())
PARTS = SCHEMA["definitions"]
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
FOLDERS = ("examples", "plugins", "cli", "tests/kernels", "tests/formats")
MANIFESTS = [
    ROOT / "manifests/llm.json",
    *(path for name in FOLDERS for path in sorted((ROOT / name).rglob("manifest.json"))),
]
WHOLE = manifest(one_impl("", ["x: f32[n]"], [{"text": ""}], steps=[{}], backend="other"), include_dirs=[{"path": "."}])
IMPL = ("ops", "op", "impls", 0)
LEVELS = {
    (): SCHEMA["properties"],
    ("include_dirs", 0): PARTS["include_dir"]["properties"],
    ("ops", "op"): PARTS["op"]["properties"],
    IMPL: PARTS["impl"]["properties"] | PARTS["step_keys"]["properties"],
    (*IMPL, "steps", 0): PARTS["step_keys"]["properties"],
    (*IMPL, "params", 0): PARTS["library_param"]["properties"],
}


def with_member(path, key, value):
    part = changed = copy.deepcopy(WHOLE)
    for step in path:
        part = part[step]
    part[key] = value
    return changed


def parser_error(text):
    try:
        oploader.load(text).op  # noqa: B018
    except oploader.ManifestError as error:
        return str(error)


@pytest.mark.parametrize("path", MANIFESTS, ids=lambda path: str(path.relative_to(ROOT)))
def test_our_manifests_are_valid(path):
    VALIDATOR.validate(json.loads(re.sub(r"(?m)^\s*//.*", "", path.read_text())))


@pytest.mark.parametrize("path", LEVELS, ids=str)
def test_the_schema_has_the_parsers_keys_and_types(path):
    assert VALIDATOR.is_valid(WHOLE) and not parser_error(WHOLE)
    unknown = with_member(path, "z" * 30, 1)
    assert set(parser_error(unknown).partition("expected one of ")[2].split(", ")) == set(LEVELS[path])
    assert not VALIDATOR.is_valid(unknown)
    for key, description in LEVELS[path].items():
        assert description["description"]
        for value in (None, 1.5, 1, True, "n", ["n"], {}):
            changed = with_member(path, key, value)
            assert VALIDATOR.is_valid(changed) or parser_error(changed) or key == "$schema", (key, value)


def test_the_schema_has_the_parsers_dtypes():
    message = parser_error(with_member(("ops", "op"), "types", {"T": ["z" * 30]}))
    assert message.partition("expected one of ")[2].split(", ") == PARTS["dtype"]["anyOf"][0]["enum"]


def test_a_new_op_set_points_its_editor_to_the_schema(sandbox):
    sandbox.cli("new", "mine")
    assert (
        json.loads((sandbox / "mine" / json.loads((sandbox / "mine/manifest.json").read_text())["$schema"]).read_text())
        == SCHEMA
    )
