"""Shell completion, in a real bash."""

import subprocess

import pytest

COMPLETE = """
eval "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
"$(complete -p toprope | sed 's/.*-F \\([^ ]*\\).*/\\1/')"
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rece", "receipt"), ("logo", "logout"), ("run --max-c", "--max-cost"), ("run --mode pl", "plan")],
)
def test_bash_completes_commands_flags_and_their_values(world, typed, offered):
    script = world.cli("completion", "bash").stdout
    done = subprocess.run(["bash", "-c", COMPLETE, "-", script, "toprope", *typed.split()], capture_output=True)
    assert done.stdout.decode().split() == [offered]
