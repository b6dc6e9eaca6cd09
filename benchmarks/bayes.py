"""Bayesian regression beside emcee, and its predictions beside scikit-learn's."""

import time
from functools import partial

import emcee
import numpy as np
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression

from benchmarks._data import size_name
from benchmarks._runner import Case, figure
from benchmarks.preprocessing import CONTAINERS
from skconcepts.bayes import MCMCClassifier, MCMCRegressor, effective_sample_size, sample_posterior

MOVES = {"emcee": emcee.moves.StretchMove, "emcee with DE moves": emcee.moves.DEMove}


def cases(options):
    yield "target: effective draws, linear, diabetes", partial(race, "linear", diabetes)
    for name, data in (("1k x 10", partial(simulate, 1000, True)), ("breast cancer", cancer)):
        yield f"target: effective draws, logistic, {name}", partial(race, "logistic", data)
    yield "effective draws, sample_posterior, diabetes", partial(race, "any", diabetes)
    yield "target: conjugate closed form", conjugate
    for model, n_rows, known in (
        (MCMCRegressor, 100, False),
        (MCMCClassifier, 100, True),
        (MCMCClassifier, 1000, False),
        (MCMCClassifier, 100, False),
    ):
        about = f"{model.__name__}, {size_name(n_rows)} x 8, {'true' if known else 'default'} prior"
        yield f"target: coverage, {about}", partial(coverage, model, n_rows, known)
    large = int(1_000_000 * options.scale)
    for n_rows in (large // 50, 1000):
        yield f"MCMCClassifier.fit, {size_name(n_rows)} x 10", partial(classify, n_rows)
    for container in CONTAINERS:
        for n_rows in (large, 1000):
            about = f"{size_name(n_rows)} x 10, {container}"
            yield f"MCMCRegressor.fit, {about}", partial(regress, n_rows, container)
        for method in ("predict", "predict_interval", "predict_proba"):
            for n_rows in (large if method == "predict" else large // 50, 1):
                about = f"{size_name(n_rows)} x 10, {container}"
                yield f"{method}, {about}", partial(predict, method, n_rows, container)


def diabetes():
    return load_diabetes(return_X_y=True, scaled=False)


def cancer():
    return load_breast_cancer(return_X_y=True)


def simulate(n_rows, classes=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = X @ np.linspace(-1, 1, 10) + rng.logistic(size=n_rows)
    return X, y > 0 if classes else y


def default_posterior(X, y, is_linear):
    """The estimators' default model on standardised columns, vectorised, and its mode."""
    columns = np.c_[np.ones(len(X)), stats.zscore(X)]
    if not is_linear:
        scales = np.full(columns.shape[1], MCMCClassifier(random_state=0).fit(X, y).prior_scale_)
        scales[0] = max(scales[0], 2.5)
        mode = LogisticRegression(C=scales[1] ** 2, fit_intercept=False, max_iter=1000).fit(
            columns, y
        )
        signed = np.ascontiguousarray(columns.T * (1 - 2 * y))

        def logistic(points):
            against = points @ signed
            losses = np.maximum(against, 0) + np.log1p(np.exp(-abs(against)))
            return -losses.sum(axis=1) - points**2 @ scales**-2 / 2

        return logistic, mode.coef_[0]
    y = stats.zscore(y)
    mode = LinearRegression(fit_intercept=False).fit(columns, y)

    def linear(points):
        coefficients, log_noise = points[:, :-1], points[:, -1]
        squares = ((y - coefficients @ columns.T) ** 2).sum(axis=1)
        prior = log_noise - np.exp(log_noise) - (coefficients**2).sum(axis=1) / (2 * 2.5**2)
        return prior - len(y) * log_noise - squares / 2 * np.exp(-2 * log_noise)

    return linear, np.r_[mode.coef_, np.log((y - mode.predict(columns)).std())]


def race(kind, data):
    """Compare the least effective sample size of any slope, for each CPU second of a whole run."""
    X, y = data()
    log_density, mode = default_posterior(X, y, kind != "logistic")
    unit = X.std(axis=0) / (1 if kind == "logistic" else y.std())
    slopes = slice(1, 1 + X.shape[1])

    def ours():
        if kind == "any":
            return sample_posterior(log_density, mode, vectorized=True, random_state=0).draws[
                ..., slopes
            ]
        model = (MCMCRegressor if kind == "linear" else MCMCClassifier)(random_state=0).fit(X, y)
        return model.coef_draws_.reshape(4, 1000, -1) * unit

    def peer(move):
        n_walkers, n_steps = 4 * len(mode), 400 * len(mode)
        start = emcee.State(np.random.default_rng(0).normal(mode, 0.01, (n_walkers, len(mode))))
        start.random_state = np.random.RandomState(0).get_state()
        sampler = emcee.EnsembleSampler(
            n_walkers, len(mode), log_density, moves=move(), vectorize=True
        )
        sampler.run_mcmc(start, n_steps)
        return sampler.get_chain(discard=n_steps // 5, thin=5).transpose(1, 0, 2)[..., slopes]

    def timed(work, *arguments):
        start = time.process_time()
        return work(*arguments), time.process_time() - start

    def compare(ours, peers):
        rates = {
            name: effective_sample_size(draws).min() / seconds
            for name, (draws, seconds) in {"ours": ours, **peers}.items()
        }
        means = [draws.mean(axis=(0, 1)) for draws, _ in (ours, *peers.values())]
        gap = (np.ptp(means, axis=0) / ours[0].std(axis=(0, 1))).max()
        listed = ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items())
        lead = rates.pop("ours") / max(rates.values())
        return f"effective draws a second: {listed} ({lead:.0f}x); means within {gap:.2f} sd"

    peers = {name: partial(timed, peer, move) for name, move in MOVES.items()}
    return Case(partial(timed, ours), peers, compare)


def conjugate():
    X, y = diabetes()
    columns = np.c_[np.ones(len(X)), X]
    covariance = np.linalg.inv(columns.T @ columns / 54**2 + np.eye(11) / 10**2)
    mean, deviation = covariance @ columns.T @ y / 54**2, np.diag(covariance) ** 0.5
    model = MCMCRegressor(coef_prior=(0, 10), intercept_prior=(0, 10), noise=54, random_state=0)

    def compare(summary, _):
        gaps = (
            (abs(summary["mean"] - mean) / deviation).max(),
            abs(summary["sd"] / deviation - 1).max(),
        )
        return "means within {:.3f} sd, and deviations within {:.1%}".format(*gaps)

    return Case(lambda: model.fit(X, y).summary(), {}, compare)


def coverage(model, n_rows, known):
    """The true slopes are uniform on (-1, 1), or if ``known`` come from the model's own prior."""
    n_fits = 400 if model is MCMCRegressor else 150

    def inside(intervals, truth):
        return ((intervals[:, 0] < truth) & (truth < intervals[:, 1])).mean()

    def one_fit(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n_rows + 50, 8))
        truth = rng.normal(size=8) if known else rng.uniform(-1, 1, 8)
        line = 0.5 + X @ truth
        if model is MCMCRegressor:
            y = outcome = line + rng.normal(size=len(X))
        else:
            y, outcome = rng.logistic(size=len(X)) < line, stats.logistic.cdf(line)
        fitted = model(coef_prior=(0, 1) if known else None, random_state=seed).fit(X[50:], y[50:])
        intervals = fitted.predict_interval(X[:50], confidence_level=0.9).reshape(50, -1, 2)[:, -1]
        return inside(fitted.posterior_.interval(0.9)[1:9], truth), inside(intervals, outcome[:50])

    def report(*_):
        slopes, rows = np.mean([*map(one_fit, range(n_fits))], axis=0)
        new = "outcomes" if model is MCMCRegressor else "probabilities"
        return f"{n_fits} fits: 90% intervals hold {slopes:.1%} of slopes, {rows:.1%} of new {new}"

    return Case(partial(one_fit, 0), {}, report)


def classify(n_rows):
    model = MCMCClassifier(random_state=0)
    fit = partial(model.fit, *simulate(n_rows, classes=True))
    return Case(fit, {}, figure("least effective size", lambda model: model.ess_.min(), ".0f"))


def regress(n_rows, container):
    X, y = simulate(n_rows)
    X = CONTAINERS[container](X)
    return Case(
        partial(MCMCRegressor(random_state=0).fit, X, y),
        {"BayesianRidge": partial(BayesianRidge().fit, X, y)},
        figure("R²", lambda model: model.score(X, y)),
    )


def predict(method, n_rows, container):
    convert, is_classifier = CONTAINERS[container], method == "predict_proba"
    X, y = simulate(1000, is_classifier)
    model = (MCMCClassifier if is_classifier else MCMCRegressor)(random_state=0).fit(convert(X), y)
    new, peers = convert(simulate(n_rows)[0]), {}
    if method == "predict":
        peers["BayesianRidge"] = partial(BayesianRidge().fit(convert(X), y).predict, new)
    return Case(partial(getattr(model, method), new), peers, figure("mean", np.mean, ".2f"))
