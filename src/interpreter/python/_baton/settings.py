"""The standard library's own settings, which last from cell to cell as they do in a notebook.

Those that a cell has changed are saved among its variables, under KEY. That name, the names in
SETTINGS and the shapes of their values are part of the stored format.
"""

import calendar
import contextlib
import csv
import decimal
import functools
import os
import random
from collections.abc import Callable
from typing import Any, NamedTuple

from . import awaitless

KEY = "__settings__"
DIALECT_OPTIONS = (
    "delimiter", "doublequote", "escapechar", "lineterminator", "quotechar", "quoting",
    "skipinitialspace", "strict",
)  # fmt: skip


class Setting(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], object]


class Chosen:
    # Not `getcontext()`, which differs within a task and within `localcontext`.
    context = decimal.getcontext()
    # Each cell has a seed of its own, until one of them chooses.
    seed = False


def _describe(context: decimal.Context) -> tuple[Any, ...]:
    limits = context.Emin, context.Emax, context.capitals, context.clamp
    return context.prec, context.rounding, limits, dict(context.traps)


def _dialects() -> dict[str, dict[str, Any]]:
    own = (name for name in csv.list_dialects() if name not in ("excel", "excel-tab", "unix"))
    return {n: {key: getattr(csv.get_dialect(n), key) for key in DIALECT_OPTIONS} for n in own}


def _register(dialects: dict[str, dict[str, Any]]) -> None:
    for name, options in dialects.items():
        csv.register_dialect(name, **options)


SETTINGS = {
    "random": Setting(lambda: Chosen.seed and random.getstate(), lambda to: random.setstate(to)),
    "environment": Setting(lambda: dict(os.environ), os.environ.update),
    "first weekday": Setting(calendar.firstweekday, calendar.setfirstweekday),
    "csv limit": Setting(csv.field_size_limit, csv.field_size_limit),
    "csv dialects": Setting(_dialects, _register),
}
_defaults: dict[str, Any] = {}
seed_afresh = random.seed


def install() -> None:
    def choosing(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def choose(*args: Any, **keywords: Any) -> None:
            function(*args, **keywords)
            Chosen.seed = True

        return choose

    set_context = decimal.setcontext

    def setcontext(context: decimal.Context) -> None:
        set_context(context)
        Chosen.context = decimal.getcontext()

    awaitless.replace(random, seed=choosing(random.seed), setstate=choosing(random.setstate))
    awaitless.replace(decimal, setcontext=setcontext)
    _defaults.update({name: setting.get() for name, setting in SETTINGS.items()})
    _defaults["decimal"] = _describe(Chosen.context)


def changed(variables: dict[str, Any]) -> dict[str, Any]:
    """What to save beside the variables."""
    values = {}
    # A cell may have broken any of these functions.
    with contextlib.suppress(Exception):
        context = Chosen.context
        # After `context = getcontext()`, a later cell may set the rounding through that variable.
        is_held = any(value is context for value in variables.values())
        if is_held or _describe(context) != _defaults["decimal"]:
            values["decimal"] = context
        for name, setting in SETTINGS.items():
            if (value := setting.get()) != _defaults[name]:
                values[name] = value
    return {KEY: values} if values else {}


def apply(variables: dict[str, Any]) -> None:
    for name, value in variables.pop(KEY, {}).items():
        (decimal.setcontext if name == "decimal" else SETTINGS[name].put)(value)
