"""What one probe showed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    name: str  # stable, for scripts
    passed: bool
    detail: str
    fix: str | None = None


OUR_FAULT = "No setting causes this: it is a fault in Toprope. Report it, with the output of `toprope audit --json`."


def finding(name: str, passed: bool, *, held: str, failed: str, fix: str = OUR_FAULT) -> Finding:
    return Finding(name, True, held) if passed else Finding(name, False, failed, fix)
