"""Fitting deciders to a split's validation rows, which neither the models nor the certificate rest on."""

from dataclasses import replace

import numpy as np

from jtrust.api.subsumption.decider import Decider, Opinions, ask_trusted
from jtrust.api.subsumption.fitted import FittedModel
from jtrust.api.subsumption.splits import Split
from jtrust.subsumption.blend import Blend, Spread, fit_class_blend, fit_value_blend


def _blend(split: Split, opinions: Opinions, hears_trusted: bool) -> Blend:
    rows = split.rows["validation"]
    sources = [source[rows] for source in opinions.sources(hears_trusted)]
    labels, weights = split.labels[rows], split.inputs.take(rows).weights
    if split.inputs.regression:
        return fit_value_blend(sources, labels, weights)
    # The new models start with equal says, and the trusted model with none.
    start = (np.arange(len(sources)) < len(opinions.outputs)) / len(opinions.outputs)
    return fit_class_blend(sources, start, labels, weights)


def firm_decider(split: Split, outputs: np.ndarray) -> Decider:
    """For a network that decides by its own `outputs` on the rows of `split`. Only its probabilities are changed."""
    return Decider(_blend(split, Opinions([outputs]), hears_trusted=False))


def leaning_decider(
    split: Split, opinions: Opinions, companions: list[FittedModel], copy: FittedModel | None
) -> tuple[Decider, Opinions]:
    """One that is shifted towards the trusted model of `split`, or towards a `copy` of it; and all that it hears.

    `opinions` has the outputs of the complex model and its `companions`, on every row.
    """
    inputs = split.inputs
    hears_trusted = copy is None and not inputs.regression
    opinions = opinions._replace(
        trusted=split.trusted,
        trusted_probabilities=ask_trusted(split.trusted_model, inputs)[1] if hears_trusted else None,
        copied=copy.logits(inputs) if copy else None,
    )
    blend = _blend(split, opinions, hears_trusted)
    decider = Decider(blend, True, hears_trusted, True, companions, copy, split.task.costs)
    if inputs.tolerance is not None:
        rows = split.rows["validation"]
        spread = Spread.fit(decider.blended(opinions)[rows, 0], split.labels[rows], inputs.tolerance)
        decider = replace(decider, spread=spread)
    return decider, opinions
