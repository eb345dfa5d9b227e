"""The REML log-likelihood that a planned study can expect: its average over all the responses that it might get.

Where V is linear in θ, and θ₀ is true, yᵀPy averages Σ θ₀_a tr(P D_a). In a balanced design, this is the likelihood of
a study whose mean squares all equal their expectations.
"""

from dataclasses import replace

import numpy as np

from varsplit.model.arrays import Floats
from varsplit.model.estimate import Estimates
from varsplit.model.fast import FastLikelihood
from varsplit.model.likelihood import Point
from varsplit.model.reduction import ReducedResponses
from varsplit.model.structure import Structure


class ExpectedLikelihood(FastLikelihood):
    def __init__(self, structure: Structure, truth: Floats) -> None:
        super().__init__(structure)
        self._truth = truth

    def _evaluate(self, theta: Floats, responses: ReducedResponses, method: str, exact: bool) -> Point:
        point = super()._evaluate(theta, responses, method, True)  # even its score needs the exact information
        loglik, score = point.loglik - point.traces @ self._truth / 2, point.score + point.expected @ self._truth
        return replace(point, loglik=loglik, score=score, average=point.expected.copy())


def typical_fit(structure: Structure, theta: Floats) -> Estimates:
    """A fit that finds the user's θ, with the expected likelihood around it."""
    truth = structure.covariance.from_user(theta)
    likelihood = ExpectedLikelihood(structure, truth)
    responses = likelihood.no_responses(1)
    return Estimates(
        likelihood, responses, "reml", likelihood.evaluate(truth[None], responses, "reml"), np.ones(1, bool), []
    )
