"""Time `vs.fit` beside other fitters, from the DataFrame to the estimates, on simulated unbalanced data.

    pip install ".[benchmarks]"
    python benchmarks/fits.py [SEED]

Each fitter gets one thread and a warm-up call. The calls alternate, and the best time of each is reported.
"""

import os
import sys
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import varsplit as vs


def children(rng, parents, mean):
    """The parent of each child, when a parent has 1 + Poisson children."""
    return np.repeat(np.arange(parents), 1 + rng.poisson(mean - 1, parents))


def effects(rng, codes, sd):
    return rng.normal(0, sd, codes.max() + 1)[codes]


def one_way(rng):
    g = children(rng, 100_000, 10)
    return pd.DataFrame({"g": g, "y": 10 + effects(rng, g, 1.5) + rng.normal(size=len(g))})


def nested(rng, units, samples, rows):
    unit = children(rng, units, samples)
    b = children(rng, len(unit), rows)
    a = unit[b]
    y = 0.3 * (a % 4) + effects(rng, a, 1.5) + effects(rng, b, 0.8) + rng.normal(size=len(b))
    return pd.DataFrame({"trt": pd.Categorical.from_codes(a % 4, list("ABCD")), "a": a, "b": b, "y": y})


def crossed(rng):
    student = children(rng, 3000, 73 / 3)
    popularity = rng.gamma(2, size=1100)
    lecturer = rng.choice(1100, len(student), p=popularity / popularity.sum())
    topic = rng.integers(14, size=len(student))
    y = effects(rng, student, 0.3) + effects(rng, lecturer, 0.5) + effects(rng, topic, 0.2)
    return pd.DataFrame({"s": student, "d": lecturer, "t": topic, "y": y + rng.normal(0, 1.2, len(y))})


def interacting(rng):
    cells = children(rng, 200 * 60, 2)
    a, b = np.divmod(cells, 60)
    y = effects(rng, a, 1) + effects(rng, b, 1.5) + effects(rng, cells, 0.7) + rng.normal(size=len(a))
    return pd.DataFrame({"a": a, "b": b, "ab": cells, "y": y})


def slopes(rng):
    g = children(rng, 11_000, 100 / 11)
    x, level = rng.uniform(0, 9, len(g)), effects(rng, g, 2)
    y = level + (1 + 0.05 * level + effects(rng, g, 0.5)) * x + rng.normal(0, 2, len(g))
    return pd.DataFrame({"g": g, "x": x, "y": y})


def with_varsplit(formula, data):
    fit = vs.fit(formula, data)
    return fit.components.loc["Residual", "variance"], fit.fixed_effects


def with_mixedlm(formula, data):
    import mixedlm

    fit = mixedlm.lmer(formula, data)
    return fit.sigma**2, fit.beta


def with_mixedlm_rs(formula, data):
    import mixedlm_rs

    fit = mixedlm_rs.mixedlm("y ~ x", data, groups=data["g"], re_formula="~x").fit()
    return fit.scale, fit.fe_params


def with_statsmodels(formula, data):
    import statsmodels.formula.api as smf

    fit = smf.mixedlm("y ~ trt", data, groups="a", re_formula="1", vc_formula={"b": "0 + C(b)"}).fit()
    return fit.scale, fit.fe_params


NESTED = "y ~ trt + (1 | a) + (1 | b)"
CASES = [
    ("one-way", "y ~ 1 + (1 | g)", one_way, [with_mixedlm]),
    ("three-level nested", NESTED, lambda rng: nested(rng, 20_000, 10, 5), [with_mixedlm]),
    ("partly crossed, 3,000 × 1,100 × 14", "y ~ 1 + (1 | s) + (1 | d) + (1 | t)", crossed, [with_mixedlm]),
    ("crossed with an interaction, 200 × 60", "y ~ 1 + (1 | a) + (1 | b) + (1 | ab)", interacting, [with_mixedlm]),
    ("random slopes, 11,000 groups", "y ~ x + (x | g)", slopes, [with_mixedlm, with_mixedlm_rs]),
    ("three-level nested", NESTED, lambda rng: nested(rng, 20, 3, 10 / 3), [with_statsmodels, with_mixedlm]),
]


def seconds(call, *arguments):
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def compare(seed):
    print("| fit | rows | varsplit | peer | peer's time | times faster | gap in σ² |\n|---|--:|--:|---|--:|--:|--:|")
    for name, formula, make, peers in CASES:
        data, fitters = make(np.random.default_rng(seed)), [with_varsplit, *peers]
        sigma2 = [fitter(formula, data)[0] for fitter in fitters]
        repeats = 30 if len(data) < 1000 else 5
        ours, *theirs = np.min([[seconds(f, formula, data) for f in fitters] for _ in range(repeats)], axis=0)
        for peer, elapsed, estimate in zip(peers, theirs, sigma2[1:], strict=True):
            label = peer.__name__.removeprefix("with_").replace("_", "-")
            print(
                f"| {name} | {len(data):,} | {1000 * ours:,.1f} ms | {label} | {1000 * elapsed:,.1f} ms "
                f"| {elapsed / ours:.1f} | {abs(estimate / sigma2[0] - 1):.0e} |"
            )


def after_the_fit(seed):
    data = nested(np.random.default_rng(seed), 20_000, 10, 5)
    tracemalloc.start()
    vs.fit(NESTED, data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"\nThe nested fit of {len(data):,} rows allocates at most {peak / 1e6:.0f} MB.\n\n| then | time |\n|---|--:|"
    )
    for name, *arguments in (
        ("tests",),
        ("means", "trt"),
        ("pairwise", "trt"),
        ("anova",),
        ("diagnose",),
        ("intervals",),
    ):
        elapsed = min(seconds(getattr(vs.fit(NESTED, data), name), *arguments) for _ in range(2))
        print(f"| `{name}()` | {1000 * elapsed:,.1f} ms |")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' convergence warnings would break up the table
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    os.environ["RAYON_NUM_THREADS"] = "1"  # the peers' compiled parts read this when they are first imported
    vs.fit(NESTED, nested(np.random.default_rng(seed), 20, 3, 3))  # loads SciPy's BLAS, so that the limit reaches it
    with threadpool_limits(1):
        compare(seed)
        after_the_fit(seed)
