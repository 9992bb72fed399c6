"""Postconditions: what the trained model must satisfy, as a smooth penalty and an exact check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.tree_util import Partial

from jtrust.models import Model
from jtrust.models.learner import FunctionRecord

DEFAULT_WEIGHT = 100.0
# Logits are multiplied by this where a sigmoid stands in for a hard decision.
SHARPNESS = 4.0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Postcondition(FunctionRecord):
    """Two functions of a `Model`.

    Attributes:
        penalty: a smooth scalar that falls as the postcondition comes closer to holding. It only guides the search.
        excess: one value per item. The postcondition holds exactly when none is above zero.
    """

    penalty: Callable[[Model], jax.Array]
    excess: Callable[[Model], jax.Array]

    def holds(self, model: Model) -> jax.Array:
        return jnp.all(self.excess(model) <= 0)


def smooth_hinge(excess: jax.Array, width: Any) -> jax.Array:
    """`max(excess, 0)`, rounded over about `width`."""
    return width * jax.nn.softplus(excess / width)


def _rival_lead(logits: jax.Array, one_hot: jax.Array) -> jax.Array:
    """How far the best other class leads the given one. A tie counts as a miss."""
    rival = jnp.max(jnp.where(one_hot > 0, -jnp.inf, logits), axis=1)
    lead = rival - jnp.sum(one_hot * logits, axis=1)
    return lead + jnp.finfo(lead.dtype).eps


def _trusted_loss(x: jax.Array, targets: jax.Array, trust_weight: Any, model: Model) -> jax.Array:
    return jnp.mean(trust_weight * model.learner.loss(model(x), targets))


def _trusted_excess(x: jax.Array, targets: jax.Array, trust_weight: Any, tolerance: Any, model: Model) -> jax.Array:
    outputs = model(x)
    regression = model.learner.regression
    excess = jnp.abs(outputs - targets)[:, 0] - tolerance if regression else _rival_lead(outputs, targets)
    return jnp.where(trust_weight > 0, excess, -jnp.inf)


def trusted_items(x: Any, targets: Any, trust_weight: Any = DEFAULT_WEIGHT, tolerance: Any = 0.0) -> Postcondition:
    """Every item is classified correctly or, in regression, predicted within `tolerance`.

    The penalty is `(1/m) sum_i trust_weight_i loss(x_i, targets_i)`. An item of weight zero is not checked.
    """
    return Postcondition(
        Partial(_trusted_loss, x, targets, trust_weight), Partial(_trusted_excess, x, targets, trust_weight, tolerance)
    )


def slopes(model: Model, x: jax.Array, units: jax.Array) -> tuple[jax.Array, bool]:
    """Steepness of the probabilities (or of the prediction), and whether its maximum is the exact Lipschitz constant.

    `units` is the size of one step of each column of `x` in the user's units. Where the learner knows no exact
    constant, these are gradient norms at the rows of `x`, and their maximum is only a lower bound.
    """
    exact = None if model.learner.lipschitz is None else model.learner.lipschitz(model.theta, units)
    if exact is not None:
        return jnp.atleast_1d(exact), True

    def response(row: jax.Array) -> jax.Array:
        outputs = model(row[None])[0]
        return outputs if model.learner.regression else jax.nn.softmax(outputs)

    squares = jnp.sum((jax.vmap(jax.jacrev(response))(x) / units) ** 2, axis=-1)
    return jnp.sqrt(squares + 1e-30).ravel(), False


def _log_slope_ratios(x: jax.Array, units: jax.Array, bound: Any, model: Model) -> jax.Array:
    return jnp.log(slopes(model, x, units)[0] / bound)


def _lipschitz_penalty(ratios: Partial, weight: Any, model: Model) -> jax.Array:
    return weight * smooth_hinge(jax.nn.logsumexp(20 * ratios(model)) / 20, 0.1)


def _largest(values: Partial, model: Model) -> jax.Array:
    return jnp.max(values(model), keepdims=True)


def lipschitz(x: Any, bound: Any, units: Any = 1.0, weight: Any = DEFAULT_WEIGHT) -> Postcondition:
    """Individual fairness: `|p(x) - p(x')| <= bound * |x - x'|`. See `slopes` for when the check is exact."""
    ratios = Partial(_log_slope_ratios, x, units, bound)
    return Postcondition(Partial(_lipschitz_penalty, ratios, weight), Partial(_largest, ratios))


def _rate_differences(membership: jax.Array, decisions: jax.Array) -> jax.Array:
    rates = jnp.sum(membership * decisions[:, None], axis=0) / jnp.sum(membership, axis=0)
    return rates[:, None] - rates


def _gap_penalty(
    x: jax.Array, membership: jax.Array, positive: Any, bound: Any, weight: Any, model: Model
) -> jax.Array:
    differences = _rate_differences(membership, jax.nn.softmax(SHARPNESS * model(x))[:, positive])
    return weight * jnp.sum(smooth_hinge(differences - bound, 0.05)) / len(differences)


def _gap_excess(x: jax.Array, membership: jax.Array, positive: Any, bound: Any, model: Model) -> jax.Array:
    logits = model(x)
    differences = _rate_differences(membership, (jnp.argmax(logits, axis=1) == positive).astype(logits.dtype))
    # A gap that equals the bound must not fail by rounding.
    return jnp.max(differences)[None] - bound - 4 * jnp.finfo(logits.dtype).eps


def rate_gap(x: Any, membership: Any, bound: Any, positive: int = 1, weight: Any = DEFAULT_WEIGHT) -> Postcondition:
    """The shares of rows predicted `positive` differ by at most `bound` between groups (one-hot `membership`)."""
    return Postcondition(
        Partial(_gap_penalty, x, membership, positive, bound, weight),
        Partial(_gap_excess, x, membership, positive, bound),
    )


def _lost_penalty(x: jax.Array, targets: jax.Array, kept: jax.Array, weight: Any, model: Model) -> jax.Array:
    losses = model.learner.loss(SHARPNESS * model(x), targets) / SHARPNESS
    return weight * jnp.mean(jnp.where(kept, losses, 0))


def _lost_excess(x: jax.Array, targets: jax.Array, kept: jax.Array, max_gain_b: Any, model: Model) -> jax.Array:
    # The rows that the budget lets go are the ones with the largest lead; the next one must be won.
    leads = jnp.where(kept, _rival_lead(model(x), targets), -jnp.inf)
    allowed = jnp.floor(max_gain_b * len(x) + 1e-6).astype(int)
    return jnp.sort(leads, descending=True)[allowed][None]


def keeps_trusted_model(
    x: Any, targets: Any, kept: Any, max_gain_b: Any = 0.0, weight: Any = DEFAULT_WEIGHT
) -> Postcondition:
    """At most a share `max_gain_b` of all rows is both `kept` (a trusted model gets it right) and misclassified."""
    return Postcondition(
        Partial(_lost_penalty, x, targets, kept, weight), Partial(_lost_excess, x, targets, kept, max_gain_b)
    )


def _flattened(function: Partial, model: Model) -> jax.Array:
    return jnp.ravel(function(model))


def _hinge_penalty(excess: Partial, width: Any, weight: Any, model: Model) -> jax.Array:
    return weight * jnp.mean(smooth_hinge(excess(model), width))


def at_most_zero(function: Callable[[Model], Any], width: Any = 0.1, weight: Any = DEFAULT_WEIGHT) -> Postcondition:
    """Your own differentiable `function(model) <= 0`, elementwise. `width` is a small change in its value."""
    excess = Partial(_flattened, function if isinstance(function, Partial) else Partial(function))
    return Postcondition(Partial(_hinge_penalty, excess, width, weight), excess)


def _total_penalty(parts: tuple[Postcondition, ...], model: Model) -> jax.Array:
    return jnp.sum(jnp.stack([part.penalty(model) for part in parts]))


def _joined_excess(parts: tuple[Postcondition, ...], model: Model) -> jax.Array:
    return jnp.concatenate([jnp.ravel(part.excess(model)) for part in parts])


def all_of(*parts: Postcondition) -> Postcondition:
    return Postcondition(Partial(_total_penalty, parts), Partial(_joined_excess, parts))
