"""Reader revisions, which let a stored run load its scenes with the rules that it was selected with.

A stored view is valid only for the `Scene.digest` that it records, and a corrected reading rule changes the
digests of the scenes that it affects. Such a rule therefore applies only if `has_revision_N_rules()`.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

READER_REVISIONS = (3, 2, 1)  # the current revision first

_revision = ContextVar("reader_revision", default=READER_REVISIONS[0])


def has_revision_2_rules() -> bool:
    return _revision.get() >= 2


def has_revision_3_rules() -> bool:
    return _revision.get() >= 3


@contextlib.contextmanager
def use_reader_revision(revision: int) -> Iterator[None]:
    token = _revision.set(revision)
    try:
        yield
    finally:
        _revision.reset(token)
