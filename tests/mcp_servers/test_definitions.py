"""Judging commands, addresses and listings, with no server running."""

import re

import pytest

from mcp_servers.notes import SCHEMA, tool
from toprope.config.settings import McpServer
from toprope.mcp.address import server_address
from toprope.mcp.launchers import floating, takes_code_from_folder
from toprope.mcp.listing import MAX_TOOLS, vet
from toprope.mcp.schemas import for_models
from toprope.policy.tool_names import offered_name


@pytest.mark.parametrize(
    ("command", "packages"),
    [
        ("uvx notes", ["notes"]),
        ("uvx --python 3.12 notes==1.2 --port 3", []),
        ("uvx --from notes==1.2 --with extra serve", ["extra"]),
        ("cmd /c npx.cmd -y @team/notes@latest", ["@team/notes@latest"]),
        ("npx -y @team/notes@1.2.3", []),
        ("npx notes@^1.2.3", ["notes@^1.2.3"]),
        ("docker run -i --rm -e KEY team/notes", ["team/notes"]),
        ("docker run -i team/notes:1.2.3", []),
        ("/opt/notes/serve --all", []),
    ],
)
def test_packages_with_no_exact_version(command, packages):
    assert [package for package, _ in floating(command.split())] == packages


@pytest.mark.parametrize(
    "definition",
    [
        {"url": "https://notes.example/mcp?key=SECRET"},
        {"url": "https://me:SECRET@notes.example/mcp"},
        {"command": "notes", "args": ["--api-key", "SECRET"]},
        {"command": "notes", "args": ["--token=SECRET"]},
        {"command": "notes", "args": ["--header", "Authorization: Bearer SECRET"]},
    ],
)
def test_an_address_is_shown_without_its_secret(definition):
    text = server_address(McpServer(**definition)).text
    assert "notes" in text and "SECRET" not in text


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"type": "string"}, "not of type object"),
        ("none", "not of type object"),
        (SCHEMA | {"anyOf": 7}, "invalid at $.anyOf"),
        (SCHEMA | {"properties": {"a b": {}}}, "property name"),
        (SCHEMA | {"properties": {"a": {"$ref": "#/$defs/gone"}}}, "does not contain"),
        (SCHEMA | {"description": "x" * 20_000}, "over 20,000 bytes"),
    ],
)
def test_schemas_that_would_fail_a_request_are_left_out(schema, why):
    listing = vet([tool("bad", schema=schema), tool("good")])
    assert list(listing.tools) == ["good"] and why in listing.left_out["bad"]


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
LOOP = {"A": SCHEMA | {"allOf": [{"$ref": "#/definitions/A"}]}}


def having(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (None, having()),
        ({"type": ["object", "null"], "properties": None, "required": None}, having()),
        (having(items=TEXT, a={"default": None, "title": None}), having(items=TEXT, a={"default": None})),
        (
            having(a={"items": [TEXT, {"$ref": "#/properties/a/items/0"}], "additionalItems": False}),
            having(a={"prefixItems": [TEXT, {"$ref": "#/properties/a/prefixItems/0"}], "items": False}),
        ),
        (having(a={"type": "array"}), having(a={"type": "array", "items": {}})),
        (
            having(a={"minimum": 0, "exclusiveMinimum": True, "maximum": 9, "exclusiveMaximum": False}),
            having(a={"exclusiveMinimum": 0, "maximum": 9}),
        ),
        (having(a={"$id": "#/properties/a"}, b={"$id": "#b"}), having(a={}, b={"$anchor": "b"})),
        (having(a=TEXT | {"required": True}, b={"required": False}), having(a=TEXT, b={}) | {"required": ["a"]}),
        (
            {"oneOf": [having(a=TEXT, b=TEXT) | {"required": ["a", "b"]}, having(a=NUMBER) | {"required": ["a"]}]},
            having(a={"anyOf": [TEXT, NUMBER]}, b=TEXT) | {"required": ["a"]},
        ),
        (
            {
                "$ref": "#/definitions/A",
                "definitions": LOOP,
            },
            SCHEMA | {"definitions": LOOP},
        ),
    ],
)
def test_older_and_looser_schemas_are_sent_as_models_take_them(given, sent):
    assert for_models(vet([tool(schema=given)]).tools["lookup"].input_schema) == sent


def test_a_schema_is_pinned_as_the_server_gave_it():
    schema = having(a={"type": "array"})
    assert vet([tool(schema=schema)]).tools["lookup"].input_schema == schema


@pytest.mark.parametrize(
    ("command", "takes"),
    [
        ("python3.12 -m notes", True),
        ("/usr/bin/python3 -Bm notes", True),
        ("node server.js", True),
        ("cmd /c npx.cmd notes@1.2.3", True),
        ("uv run notes", True),
        ("./serve", True),
        ("python3 -I /opt/notes.py -m 3", False),
        ("uvx notes==1.2", False),
        ("mcp-server-git --repository .", False),
    ],
)
def test_commands_that_take_code_from_their_folder(command, takes):
    assert takes_code_from_folder(command.split()) == takes


def test_a_listing_is_bounded():
    listing = vet([tool(f"t{number}") for number in range(MAX_TOOLS + 5)])
    assert (len(listing.tools), len(listing.left_out)) == (MAX_TOOLS, 5)


def test_offered_names_are_well_formed_and_never_collide():
    pairs = [("a__b", "c"), ("a", "b__c"), ("a", "b.c"), ("a", "b_c"), ("a", "x" * 99), ("a", "x" * 98), ("é", "b")]
    names = {offered_name(*pair) for pair in pairs}
    assert len(names) == len(pairs) and all(re.fullmatch(r"mcp__[a-zA-Z0-9_-]{1,59}", name) for name in names)
