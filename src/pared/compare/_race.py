"""Running the trials, and dropping a method once it is clearly beaten.

Each judge has a race of its own, which reads only the tests that have never seen its fold. A method
that one judge has dropped may still run for another, but the first will not choose it.
"""

import itertools
import threading
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from pared._errors import InputError
from pared.compare._choice import Candidate, Standing, best_of, clearly_beats
from pared.compare._design import Design, Split, Test
from pared.compare._learners import LEARNERS
from pared.compare._plan import Plan, Skip
from pared.compare._scoring import pooled_score
from pared.compare._trials import Outcome, Runner, Trial

Progress = Callable[[int, int], object]  # Fits done, and the most that there can be in all.


class Race:
    """The outcomes so far. What it concludes from them does not depend on their order.

    `wanted` names the methods that may win. `none` runs to the end in any case, as the baseline.
    """

    def __init__(
        self, design: Design, decisions: Sequence[Plan | Skip], wanted: Collection[str]
    ) -> None:
        self.design, self._wanted = design, wanted
        self.plans = {each.name: each for each in decisions if isinstance(each, Plan)}
        self.skips = [each for each in decisions if isinstance(each, Skip)]
        self.outcomes: dict[str, dict[Split, Outcome]] = {name: {} for name in self.plans}
        self._n_done = 0

    def run(self, runner: Runner, progress: Progress) -> None:
        """Run what is still to run. A failure can bring back the methods that it had beaten."""
        while trials := self._due():
            results = self._collect(trials, runner, progress)
            for plan, split in trials:
                result = results[plan.name, split]
                if isinstance(result, Outcome):
                    self.outcomes[plan.name][split] = result
                elif plan.name in self.plans:
                    self.disqualify(result)
        progress(self._n_done, self._n_done)

    def disqualify(self, skip: Skip) -> None:
        if skip.method.name == "none":
            raise InputError(f"No model of all columns could be fitted, as {skip.reason}")
        del self.plans[skip.method.name]
        self.skips.append(skip)

    def field(self, tests: Sequence[Test]) -> list[Standing]:
        """Return the standings, on these tests alone, of the methods that they did not drop."""
        return self.standings(self.survivors(tests), tests)

    def survivors(self, tests: Sequence[Test]) -> list[str]:
        field = self.standings(self.entrants(), self.opening(tests))
        best = best_of(field)
        alive = (each for each in field if each.method == "none" or not clearly_beats(best, each))
        return list(dict.fromkeys(each.method for each in alive))

    def entrants(self) -> list[str]:
        names = [name for name in self.plans if name in self._wanted]
        if not names:
            reasons = "; ".join(f"{skip.method.name}: {skip.reason}" for skip in self.skips)
            raise InputError(f"None of the methods could run ({reasons}). Change --methods.")
        return names

    def opening(self, tests: Sequence[Test]) -> list[Test]:
        return [test for test in tests if self.design.opens(test.split)]

    def standings(self, names: Sequence[str], tests: Sequence[Test]) -> list[Standing]:
        return [each for name in names for each in self._standings_of(self.plans[name], tests)]

    def _standings_of(self, plan: Plan, tests: Sequence[Test]) -> Iterator[Standing]:
        outcomes, scoring = self.outcomes[plan.name], self.design.scoring
        # A fold that several fits were scored on counts once, by their mean.
        tallies = np.array(
            [
                np.mean([outcomes[t.split].tallies[fold] for t in tests if t.fold == fold], axis=0)
                for fold in sorted({test.fold for test in tests})
            ]
        )
        fits = [outcomes[test.split] for test in tests]
        figures = (
            *pooled_score(scoring, tallies),
            scoring.noise(tallies.sum(axis=0)),
            np.mean([fit.columns_read + fit.dimensions for fit in fits], axis=0),
            np.mean([fit.dimensions for fit in fits], axis=0),
            scoring.score(tallies).T,
        )
        candidates = itertools.starmap(Candidate, itertools.product([plan], plan.sizes, LEARNERS))
        return map(Standing, candidates, *(each.tolist() for each in figures))

    def _due(self) -> list[Trial]:
        design = self.design
        opening = itertools.product(self.plans, filter(design.opens, design.splits))
        if trials := self._not_yet_run(set(opening)):
            return trials
        races = [design.tests, *map(design.tests_for, design.judges)]
        return self._not_yet_run(
            {
                (name, test.split)
                for tests in races
                for name in ["none", *self.survivors(tests)]
                for test in tests
            }
        )

    def _not_yet_run(self, needed: Collection[tuple[str, Split]]) -> list[Trial]:
        # Neighbouring trials share a split and differ in method, so one runs as another compiles.
        return [
            Trial(plan, split)
            for split, plan in itertools.product(self.design.splits, self.plans.values())
            if (plan.name, split) in needed and split not in self.outcomes[plan.name]
        ]

    def _collect(
        self, trials: Sequence[Trial], runner: Runner, progress: Progress
    ) -> dict[tuple[str, Split], Outcome | Skip]:
        results: dict[tuple[str, Split], Outcome | Skip] = {}
        most = (
            self._n_done + len(trials)
            if self._n_done
            else len(self.plans) * len(self.design.splits)
        )
        lock = threading.Lock()

        def finished(trial: Trial, result: Outcome | Skip) -> None:
            with lock:
                results[trial.plan.name, trial.split] = result
                self._n_done += 1
                progress(self._n_done, most)

        runner(trials, finished)
        return results
