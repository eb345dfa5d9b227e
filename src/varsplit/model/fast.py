"""The fast likelihood, for independent residuals of one variance. It forms no matrix as large as a group.

Here V = Σ θ_a D_a. With N = [X y], `chain.py` and `crossed.py` find log|V|, the traces tr(V⁻¹D_a) and
tr(V⁻¹D_aV⁻¹D_b), and the small matrices

    K = NᵀV⁻¹N,    the first forms NᵀV⁻¹D_aV⁻¹N,    the second forms NᵀV⁻¹D_aV⁻¹D_bV⁻¹N,

for every parameter but σ². docs/engine.md shows how the rest follows.
"""

import numpy as np
from scipy import sparse

from varsplit.model.arrays import Floats
from varsplit.model.chain import Chain, Eliminated
from varsplit.model.crossed import Crossed, CrossedStep
from varsplit.model.likelihood import Likelihood, Point
from varsplit.model.reduction import ReducedResponses, Reduction
from varsplit.model.stacks import combined
from varsplit.model.structure import Structure

BATCH_ENTRIES = 60_000  # a batch's arrays should stay in the processor's cache
MOST_CROSSED_FOR_NEWTON = 300  # beyond it, the exact information costs several times the rest of a step
MOST_ENTRIES_FOR_NEWTON = 100_000  # likewise, for the smallest groups times the crossed effects
FEW_PARAMETERS = 3  # in the chain; with more, the first limit falls in proportion
NO_VARIATION = 1e-10  # a combination of X's columns with this share of the largest variation within groups has none
LEAST_START = 1e-13  # σ² starts at no less than this share of the total, even if the rows of a group are all equal


class FastLikelihood(Likelihood):
    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.reduction = reduction = Reduction(structure)
        in_chain = sum(len(level.parameters) for level in reduction.levels)
        # The exact information takes a matrix of the crossed effects for each pair of the chain's parameters.
        self.newton_is_cheap = (
            reduction.n_crossed * max(in_chain / FEW_PARAMETERS, 1) <= MOST_CROSSED_FOR_NEWTON
            and reduction.n_crossed * reduction.n_groups <= MOST_ENTRIES_FOR_NEWTON
        )
        k, width = len(structure.names), len(reduction.within) + 1
        entries = width * max(reduction.q * reduction.n_groups, width)
        self.batch = 1 if sparse.issparse(reduction.between) else max(1, BATCH_ENTRIES // entries)
        self.entries = structure.n + (k * structure.fixed.p) ** 2 + reduction.n_crossed**2
        # The elimination meets the parameters level by level, and then the crossed ones.
        crossed = [np.arange(k)[structure.covariance.slices[t]] for t in reduction.crossed]
        order = np.concatenate([*(level.parameters for level in reduction.levels), *crossed, [k - 1]])
        self._places = np.eye(k)[:, order]

    def reduce(self, responses: Floats) -> ReducedResponses:
        return self.reduction.reduce(responses)

    def no_responses(self, count: int) -> ReducedResponses:
        return self.reduction.no_responses(count)

    def rough_variances(self, responses: ReducedResponses) -> tuple[Floats, Floats, Floats]:
        """σ² from least squares within the smallest groups, and what least squares over all rows adds to that."""
        structure, reduction = self.structure, self.reduction
        squares = responses.within_squares + np.square(responses.between).sum(axis=(1, 2))
        total = squares / max(structure.n - structure.fixed.p, 1)
        X, within, df = slice(reduction.n_crossed, None), responses.within_squares, reduction.within_df
        if reduction.within[X, X].any():
            values, vectors = np.linalg.eigh(reduction.within[X, X])
            varying = values > NO_VARIATION * values[-1]
            within = within - np.square(responses.within_products[:, X] @ vectors[:, varying]) @ (1 / values[varying])
            df -= int(varying.sum())
        sigma2 = np.maximum(within / df, LEAST_START * total) if df > 0 else total / 2
        return total - sigma2, sigma2[:, None], np.zeros(len(total))

    def sum_of_second_forms(self, point: Point, weights: Floats) -> Floats:
        return np.einsum("rab,rabij->rij", weights, point.second_forms)

    def _cross_products(self, theta: Floats, responses: ReducedResponses) -> tuple[Floats, Floats]:
        chain, K, _ = self._eliminate(theta, responses)
        if not self.reduction.crossed:
            return K, chain.log_determinant
        step = self._cross(theta, K)
        return step.K, chain.log_determinant + step.log_determinant

    def _evaluate(self, theta: Floats, responses: ReducedResponses, method: str, exact: bool) -> Point:
        n, p, (count, k) = self.structure.n, self.structure.fixed.p, theta.shape
        chain, K, eliminated = self._eliminate(theta, responses)
        log_determinant = chain.log_determinant
        traces, pair_traces = chain.traces()
        totals = chain.totals(eliminated)
        if self.reduction.crossed:
            step, forms = self._cross(theta, K), chain.first_forms(totals)
            K, log_determinant = step.K, log_determinant + step.log_determinant
            weighted = [combined(total, step.weights, self.reduction.q) for total in totals]
            first, second = step.forms(forms, chain.second_forms(weighted))
            traces = step.first_traces(traces, forms)
            if exact:
                lost = chain.traces_of_second_forms([total[:, : step.crossed.size] for total in totals], step.T)
                pair_traces = step.second_traces(pair_traces, forms, lost)
            else:
                pair_traces = np.full((count, k - 1, k - 1), np.nan)
        elif totals:
            first, second = chain.first_forms(totals), chain.second_forms(totals)
        else:
            first, second = np.empty((count, 0, p + 1, p + 1)), np.empty((count, 0, 0, p + 1, p + 1))
        weights = self._from_V(theta)
        traces, pair_traces = _with_residual(weights, np.full(count, n), traces, pair_traces)
        first, second = _with_residual(weights, K, first, second)

        beta, phi, residual_squares, rest = self._least_squares(K, method)
        c = np.concatenate([-beta, np.ones((count, 1))], axis=1)  # the residual is Nc
        first_c = np.einsum("raij,rj->rai", first, c)
        squares = np.einsum("rai,ri->ra", first_c, c)
        average = np.einsum("rabi,ri->rab", np.einsum("rabij,rj->rabi", second, c), c)
        average -= first_c[:, :, :p] @ phi @ first_c[:, :, :p].mT
        first, second, expected = first[..., :p, :p], second[..., :p, :p], pair_traces
        if method == "reml":
            relative = phi[:, None] @ first
            traces = traces - np.einsum("raii->ra", relative)
            lost = np.einsum("rij,rabij->rab", phi, second)
            expected = pair_traces - 2 * lost + np.einsum("raij,rbji->rab", relative, relative)
        return Point(
            theta=theta.copy(),
            loglik=-(rest + log_determinant + residual_squares) / 2,
            score=(squares - traces) / 2,
            traces=traces,
            average=average / 2,
            expected=expected / 2,
            second_order=np.zeros((count, 1, 1)),
            ml_information=pair_traces / 2,
            beta=beta + responses.least_squares,
            covariance=phi,
            first_forms=first,
            second_forms=second,
        )

    def _from_V(self, theta: Floats) -> Floats:
        """The weights that make each D_a from the elimination's own, followed by V: I is (V − Σ θ_a D_a) / σ²."""
        weights = np.empty((len(theta), *self._places.shape))
        weights[:] = self._places
        weights[:, -1] = (self._places[-1] - theta[:, :-1] @ self._places[:-1]) / theta[:, -1:]
        return weights

    def _eliminate(self, theta: Floats, responses: ReducedResponses) -> tuple[Chain, Floats, Eliminated]:
        """The chain's V, and WᵀV⁻¹W for W = [Z X y]."""
        U, sigma2 = self.reduction.between, theta[:, -1]
        if sparse.issparse(U):
            W = sparse.hstack([U, sparse.csr_array(responses.between.reshape(-1, 1))], format="csr")
        else:
            W = np.empty((len(U), U.shape[1] + 1, len(theta), U.shape[3]))
            W[:, :-1], W[:, -1] = U, responses.between.swapaxes(0, 1)
        chain = Chain(self.reduction, theta)
        eliminated = chain.eliminate(W)
        K = eliminated.products(eliminated)
        K[:, :-1, :-1] += self.reduction.within / sigma2[:, None, None]
        K[:, -1, :-1] += responses.within_products / sigma2[:, None]
        K[:, -1, -1] += responses.within_squares / sigma2
        K[:, :-1, -1] = K[:, -1, :-1]
        return chain, K, eliminated

    def _cross(self, theta: Floats, K: Floats) -> CrossedStep:
        return CrossedStep(Crossed(self.reduction, theta), K)

    def predict(self, point: Point, responses: ReducedResponses) -> list[Floats]:
        reduction, terms = self.reduction, self.structure.terms
        chain, K, eliminated = self._eliminate(point.theta, responses)
        weights = np.append(responses.least_squares - point.beta, 1)[None, :, None]
        if reduction.crossed:
            weights = self._cross(point.theta, K).weights @ weights
        effects, start = {}, 0
        for t in reduction.crossed:
            at = slice(start, start := start + terms[t].q * terms[t].n_groups)
            effects[t] = -weights[0, at].reshape(terms[t].q, -1)
        blocks = self.structure.covariance.term_matrices(point.theta[0])
        for level, total in zip(reduction.levels, chain.totals(eliminated), strict=True):
            sums = combined(total, weights, reduction.q)[:, 0, 0, level.position]
            effects |= {t: blocks[t] @ loading.T @ sums for t, loading in level.loadings.items()}
        return [np.linalg.solve(term.root, effects[t]).T + 0.0 for t, term in enumerate(terms)]


def _with_residual(weights: Floats, none: Floats, one: Floats, two: Floats) -> tuple[Floats, Floats]:
    """Add the entries for σ² to a trace or a form that has `one` D in it, and to that with `two`.

    V in the place of a D cancels a V⁻¹, and leaves the value with one D fewer. `weights` does the rest.
    """
    count, k, _ = weights.shape
    pairs = np.empty((count, k, k, *none.shape[1:]))
    pairs[:, :-1, :-1], pairs[:, :-1, -1], pairs[:, -1, :-1], pairs[:, -1, -1] = two, one, one, none
    half = (weights @ pairs.reshape(count, k, -1)).reshape(count, k, k, -1)
    return half[:, :, -1].reshape(pairs[:, -1].shape), (weights[:, None] @ half).reshape(pairs.shape)
