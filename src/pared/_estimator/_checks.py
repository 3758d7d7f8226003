"""Checks of parameters, with messages that say what is allowed."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    """Raise unless `value` is one of `choices`."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(value: Any, name: str, *, at_least: int = 1) -> int:
    """Return `value` as an int, or raise unless it is a whole number that is large enough."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise ValueError(f"{name} must be an integer of at least {at_least}; got {value!r}.")
    return int(value)


def check_flag(value: Any, name: str) -> bool:
    """Return `value` as a bool, or raise unless it is one."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_jobs(n_jobs: Any) -> int | None:
    """Return `n_jobs`, or raise unless it is None or an integer other than 0."""
    if n_jobs is None:
        return None
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0; got {n_jobs!r}.")
    return int(n_jobs)


def check_number(value: Any, name: str, *, at_least: float = 0.0, strictly: bool = False) -> float:
    """Return `value` as a float, or raise unless it is finite and large enough."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not math.isfinite(number) or number < at_least or (strictly and number == at_least):
        bound = f" {'above' if strictly else 'of at least'} {at_least:g}"
        raise ValueError(
            f"{name} must be a finite number{bound if at_least > -math.inf else ''}; got {value!r}."
        )
    return number


def random_generator(random_state: Any) -> np.random.Generator:
    """Return a generator for None, a seed, a `RandomState` or a `Generator`."""
    if isinstance(random_state, Integral | np.random.Generator):
        return np.random.default_rng(random_state)  # type: ignore[arg-type]
    return np.random.default_rng(check_random_state(random_state).randint(2**32, dtype=np.int64))
