"""Valid JSON with one value swapped for an odd one, in every way."""

ODD = (
    None,
    True,
    -1,
    10**30,
    1.5,
    "",
    " ",
    "\0",
    "\ud800",
    "é\u202e\x1b[2J",
    "9" * 5000,
    "/no/such\0",
    "/\ud800",
    [],
    [[]],
    {},
)


def mutants(value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (value | {key: odd} for odd in (*ODD, *mutants(inner)))
    elif isinstance(value, list) and value:
        yield from ([odd, *value[1:]] for odd in (*ODD, *mutants(value[0])))
