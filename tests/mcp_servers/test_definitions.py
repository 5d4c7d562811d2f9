"""Judging commands, addresses and listings, with no server running."""

import re

import pytest

from mcp_servers.notes import SCHEMA, tool
from toprope.config.settings import McpServer
from toprope.mcp.address import address_of
from toprope.mcp.launchers import floating
from toprope.mcp.listing import MAX_TOOLS, offered_name, vet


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
    text = address_of(McpServer(**definition)).text
    assert "notes" in text and "SECRET" not in text


@pytest.mark.parametrize(
    ("schema", "why"),
    [
        ({"type": "string"}, "not of type object"),
        (SCHEMA | {"anyOf": [{}]}, "anyOf at the top"),
        (SCHEMA | {"properties": {"a b": {}}}, "property name"),
        (SCHEMA | {"properties": {"a": {"$ref": "#/$defs/gone"}}}, "does not contain"),
        (SCHEMA | {"description": "x" * 20_000}, "over 20,000 bytes"),
    ],
)
def test_schemas_that_would_fail_a_request_are_left_out(schema, why):
    listing = vet([tool("bad", schema=schema), tool("good")])
    assert list(listing.tools) == ["good"] and why in listing.left_out["bad"]


def test_a_listing_is_bounded():
    listing = vet([tool(f"t{number}") for number in range(MAX_TOOLS + 5)])
    assert (len(listing.tools), len(listing.left_out)) == (MAX_TOOLS, 5)


def test_offered_names_are_well_formed_and_never_collide():
    pairs = [("a__b", "c"), ("a", "b__c"), ("a", "b.c"), ("a", "b_c"), ("a", "x" * 99), ("a", "x" * 98), ("é", "b")]
    names = {offered_name(*pair) for pair in pairs}
    assert len(names) == len(pairs) and all(re.fullmatch(r"mcp__[a-zA-Z0-9_-]{1,59}", name) for name in names)
