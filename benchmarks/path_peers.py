"""The DUTI path with jaxopt: projected gradient over implicitly differentiated LBFGS, with CG."""

from functools import partial

import jax
import jax.numpy as jnp
import jaxopt
import numpy as np

LAM, TRUST_WEIGHT = 1e-3, 100.0


def path_problem(rows=30_000, columns=256, items=100):
    """Logistic labels with one subgroup recorded as class 0."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows + items, columns)) * np.geomspace(2, 0.2, columns)
    truth = x @ rng.normal(size=columns) / 4 + rng.logistic(size=len(x)) > 0
    targets = np.eye(2)[np.where((x[:, 0] > 2) & (np.arange(len(x)) < rows), 0, truth)]
    return x[:rows], targets[:rows], x[rows:], targets[rows:]


def _losses(theta, x, positive):
    logits = x @ theta[:-1] + theta[-1]
    return jax.nn.softplus(logits) - positive * logits


def _inner(theta, positive, x):
    return _losses(theta, x, positive).mean() + LAM * theta[:-1] @ theta[:-1]


def outer_objective(flip_mass, gamma, start, x, targets, item_x, item_targets):
    positive = targets[:, 1] + (1 - 2 * targets[:, 1]) * flip_mass
    linear_solve = partial(jaxopt.linear_solve.solve_cg, tol=1e-5)
    theta = jaxopt.LBFGS(_inner, tol=1e-6, implicit_diff_solve=linear_solve).run(start, positive, x).params
    trusted = TRUST_WEIGHT * _losses(theta, item_x, item_targets[:, 1]).mean()
    return trusted + _losses(theta, x, positive).mean() + gamma * flip_mass.mean(), theta


@jax.jit
def _round(flip_mass, gamma, start, tolerance, *data):
    """In jtrust's scaling, so that a step of 1 is a good first try, and stopped by a residual of the same size."""

    def scaled(mass):
        return outer_objective(mass, gamma, start, *data)[0] * len(mass) / gamma

    solver = jaxopt.ProjectedGradient(
        scaled, lambda mass, _: mass.clip(0, 1), tol=tolerance, implicit_diff=False, unroll=False
    )
    flip_mass = solver.run(flip_mass, None).params
    return flip_mass, *outer_objective(flip_mass, gamma, start, *data)


def jaxopt_path(gammas, data):
    """The last round's objective. Each round starts from the last one's labels and weights."""
    flip_mass, theta = jnp.zeros(len(data[0])), jnp.zeros(data[0].shape[1] + 1)
    for gamma in gammas:
        tolerance = 0.02 * np.sqrt(max(int((flip_mass > 0).sum()), 100))
        flip_mass, value, theta = _round(flip_mass, gamma, theta, tolerance, *data)
    return float(value)
