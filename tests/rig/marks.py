"""Marks on tests. They say which guests of vmtest run a scenario, and how."""

import unittest
from typing import Callable, TypeVar

Marked = TypeVar("Marked")

KERNEL = "kernel"
BACKEND = "backend"
OWN_SENSOR = "own_sensor"


def marking(*names: str) -> Callable[[Marked], Marked]:
    def mark(test_or_class: Marked) -> Marked:
        setattr(test_or_class, "marks", {*getattr(test_or_class, "marks", ()), *names})
        return test_or_class

    return mark


def depends_on_kernel(test_or_class: Marked) -> Marked:
    """It may go differently on another kernel, and so on another back end too. Every guest runs it."""
    return marking(KERNEL, BACKEND)(test_or_class)


def depends_on_backend(test_or_class: Marked) -> Marked:
    """It may go differently on another back end. One guest runs it with `lsm`, which many hosts refuse."""
    return marking(BACKEND)(test_or_class)


def own_sensor(test_or_class: Marked) -> Marked:
    """It is about a `run` that loads a sensor of its own, so a guest may not give it the shared one."""
    return marking(OWN_SENSOR)(test_or_class)


def marks_of(test: unittest.TestCase) -> set[str]:
    """The marks of a test and of its class."""
    method = getattr(test, test.id().rpartition(".")[2], None)
    return {*getattr(test, "marks", ()), *getattr(method, "marks", ())}


def may_share_sensor(test: unittest.TestCase) -> bool:
    """Only the scenarios that are marked for guests are known to work with the shared sensor."""
    return BACKEND in marks_of(test) and OWN_SENSOR not in marks_of(test)
