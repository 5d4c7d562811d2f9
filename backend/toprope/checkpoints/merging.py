"""Works out what a file becomes when changes are taken out of it and everyone else's are left in."""

import stat
from collections.abc import Sequence

from toprope.checkpoints import lines
from toprope.checkpoints.content import Content, load
from toprope.checkpoints.ledger import Span
from toprope.checkpoints.shadow import Shadow
from toprope.errors import TopropeError


class Collision(TopropeError):
    """Somebody else changed the same thing. The message is a clause about "it"."""


def merge(base: Content | None, present: Content | None, target: Content | None, *, force: bool) -> Content | None:
    """Makes the change from `base` to `target` in `present`. Forcing is for showing changes, never for writing."""
    if present in (base, target):
        return target
    if base == target:
        return present
    if present and target and (base or force):
        base = base or Content(present.mode)
        if len({stat.S_IFMT(side.mode) for side in (base, present, target)}) == 1:
            mode = target.mode if present.mode == base.mode else present.mode
            if present.data in (base.data, target.data):
                return Content(mode, target.data)
            if base.data == target.data:
                return Content(mode, present.data)
            if base.is_text and present.is_text and target.is_text:
                if (data := lines.merge(base.data, present.data, target.data, force=force)) is not None:
                    return Content(mode, data)
                raise Collision("the same lines have been changed since")
    if force:
        if base and present and base.is_text and present.is_text and target is None:
            return merge(base, present, Content(base.mode), force=True)
        return present
    raise Collision("it has been changed since" if present else "it has been deleted since")


def without(spans: Sequence[Span], present: Content | None, shadow: Shadow, *, force: bool = False) -> Content | None:
    """The present, less what the spans did."""
    if present is None and spans[0].before is None:
        return None
    for span in reversed(spans):
        present = merge(load(span.after, shadow), present, load(span.before, shadow), force=force)
    return present
