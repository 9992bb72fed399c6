"""Systematic errors, which the views learn along with the truth. Only trusted items can reveal them.

Each explanation is another law `p_j` for the right labels, in place of the channel's `p`. A row is then wrong with at
least the probability `1 - p_j[y] / p[y]`. The explanations are weighed by how well they predict the trusted items.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jtrust.confidence.channel import Channel
from jtrust.confidence.correction import correct, inverse_root
from jtrust.confidence.evidence import Evidence
from jtrust.confidence.reviewed import SLIPS, log_likelihood
from jtrust.confidence.space import WIDEST_TABLE, Space
from jtrust.confidence.subgroups import Subgroup, suspect_subgroups
from jtrust.confidence.views.panel import Panel, with_doubt
from jtrust.models.rbf import similarity
from jtrust.training.tuning import sample_rows


class Family(NamedTuple):
    """Explanations whose logits are `sharpness * base + g`, for each sharpness and each Gaussian process `g`.

    A process is a kernel's name and a size. The log prior is that of each member, in nats, against "there is no
    systematic error". These settings were chosen on the development cases.
    """

    sharpnesses: tuple[float, ...]
    processes: tuple[tuple[str, float], ...]
    log_prior: float


# The labels are right but for a region or a pair of classes. The kernel `classes` is the product of two rows'
# probabilities, and so undoes a confusion between classes.
MOSTLY_RIGHT = Family((0.5, 1.5, 4), (("classes", 2), ("local", 3), ("local", 9), ("wide", 9), ("wide", 27)), -5.3)
# A weak labeller leans the right way, but is too sure or not sure enough. Only trusted items can show that.
WEAK_LABELLER = Family((0.25, 0.6, 2), (("constant", 1), ("wide", 3), ("linear", 3), ("linear", 9)), -2.8)
# The truth is simple, and whatever a linear model cannot follow is an error.
SIMPLE_TRUTH = Family((3, 9), (("constant", 1), ("wide", 3)), -2.8)
BANDWIDTHS = {"local": 0.5, "wide": 1.2}
INTERCEPT_VARIANCE = 0.1
SUBGROUP_SHARPNESSES, SUBGROUP_PRIOR = (1, 3), -7.1
SURPRISE_WEIGHT, SECOND_CONDITION_COST = 1.2, 4.0
# A bug overwrites every label in its subgroup. Stray labels there suggest a true rule, with noise on top.
IMPURITY_COST = 50.0
# An explanation that makes every label wrong costs this much.
ERROR_COST = 5.0
# A labeller that errs systematically also errs where the truth is in doubt, on this share of the rows.
INDEPENDENT_SHARE = 0.45
DOUBT = 0.01
# Explanations that are this far behind the best are not worked out for every row.
EVIDENCE_WINDOW = 9.0
# Fitting costs items times landmarks times classes.
FIT_CELLS, FEWEST_LANDMARKS, MOST_LANDMARKS = 20_000_000, 16, 512
BLOCK_CELLS = 2**21


class Explanation(NamedTuple):
    """Its logits are `sharpness * base + kernels[kernel] @ dual`. With a `region`, it speaks only for the rows there.

    `log_evidence` is the trusted items' log likelihood ratio for it.
    """

    base: np.ndarray
    sharpness: float
    kernel: str
    dual: np.ndarray
    log_prior: float
    log_evidence: float
    subgroup: Subgroup | None = None
    region: np.ndarray | None = None


class Verdict(NamedTuple):
    """What one explanation says of each training row.

    Attributes:
        wrong: the chance of a systematic error, if there is no random one.
        own: the probability of the recorded label, given only the features.
        rival: the likeliest other class.
    """

    wrong: np.ndarray
    own: np.ndarray
    rival: np.ndarray


class Explainer:
    """Fits the explanations to the trusted items, and applies them to the training rows."""

    def __init__(self, evidence: Evidence, space: Space, panel: Panel, channel: Channel, seed: int) -> None:
        self.evidence, self.space, self.panel, self.channel, self.seed = evidence, space, panel, channel, seed
        self.pooled = np.log((1 - DOUBT) * channel.prior + DOUBT / evidence.classes)
        at, checked = evidence.item_at, evidence.checked
        # Only items from outside the table are a fair sample of the right labels, so only they are fitted.
        self.outside, self.outside_labels = at[~checked], evidence.item_labels[~checked]
        most = np.clip(FIT_CELLS // (max(len(self.outside), 1) * evidence.classes), FEWEST_LANDMARKS, MOST_LANDMARKS)
        self.landmarks = self.outside[sample_rows(len(self.outside), most, seed)]
        at_items, at_landmarks = self._kernels(self.outside), self._kernels(self.landmarks)
        self.whitening = {name: inverse_root(kernel) for name, kernel in at_landmarks.items()}
        self.features = {name: kernel @ self.whitening[name] for name, kernel in at_items.items()}

        # Reviewed rows were chosen for their recorded labels, so their verdicts count given those labels.
        self.reviewed, verdicts = at[checked], evidence.item_labels[checked]
        self.at_reviewed = self._kernels(self.reviewed)
        self.item_likelihoods = self.pooled[at, evidence.item_labels]
        given_label = channel.posterior[self.reviewed, verdicts]
        self.item_likelihoods[checked] = np.log((1 - SLIPS) * given_label + SLIPS / evidence.classes)

    def _kernels(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        squares = self.space.squared_distances(rows, self.landmarks)
        kernels = {name: similarity(squares, width) for name, width in BANDWIDTHS.items()}
        classes = self.channel.prior[rows] @ self.channel.prior[self.landmarks].T
        linear = self.space.products(rows, self.landmarks) + INTERCEPT_VARIANCE
        return kernels | {"constant": np.ones_like(squares), "classes": classes, "linear": linear}

    def _fitted(self, base: np.ndarray, sharpness: float, kernel: str, size: float, log_prior: float) -> Explanation:
        logits = sharpness * base[self.outside]
        weights, log_evidence = correct(size * self.features[kernel], logits, self.outside_labels)
        dual = (size * self.whitening[kernel] @ weights).astype(np.float32)
        log_evidence -= self.item_likelihoods[~self.evidence.checked].sum()
        return Explanation(base, sharpness, kernel, dual, log_prior, log_evidence)

    def _with_verdicts(self, explanation: Explanation) -> Explanation:
        """Its evidence gains by how much better it foresees which reviewed labels were wrong."""
        recorded = self.evidence.labels[self.reviewed]
        called_wrong = self.evidence.item_labels[self.evidence.checked] != recorded
        random = np.clip(1 - self.channel.posterior[self.reviewed, recorded], 0, 1)
        either = random + (1 - random) * self._verdict(explanation, self.reviewed, self.at_reviewed).wrong
        gain = log_likelihood(either, called_wrong) - log_likelihood(random, called_wrong)
        return explanation._replace(log_evidence=explanation.log_evidence + gain)

    def _corrections(self) -> Iterator[Explanation]:
        families = [(MOSTLY_RIGHT, self.pooled)]
        if len(self.landmarks):
            families.append((WEAK_LABELLER, self.panel.logits.mean(axis=0)))
        if self.panel.smooth is not None:
            families.append((SIMPLE_TRUTH, with_doubt(self.panel.smooth, DOUBT)))
        for family, base in families:
            # Without items every process gives the same, so one is enough.
            distinct = family.processes if len(self.landmarks) else family.processes[:1]
            for sharpness, (kernel, size) in itertools.product(family.sharpnesses, distinct):
                yield self._fitted(base, sharpness, kernel, size, family.log_prior)

    def _without(self, subgroup: Subgroup) -> Iterator[Explanation]:
        evidence, region = self.evidence, subgroup.contains(self.evidence.x)
        inside = region[evidence.item_at]
        surprise = SURPRISE_WEIGHT * np.log1p(max(subgroup.surprise, 0))
        impurity = np.mean(evidence.recorded[region[: evidence.rows]] != subgroup.label)
        costs = SECOND_CONDITION_COST * (len(subgroup.conditions) - 1) + IMPURITY_COST * impurity
        log_prior = SUBGROUP_PRIOR + surprise - costs
        if log_prior - self.item_likelihoods[inside].sum() < -EVIDENCE_WINDOW / 2:
            return
        for refit in self.panel.refits:
            base, logits = self.pooled.copy(), refit(region)
            if not np.isfinite(logits).all():
                continue
            base[region] = with_doubt(logits, 2 * DOUBT)
            for sharpness in SUBGROUP_SHARPNESSES:
                # Items outside get logits that make them certain, so that they add nothing.
                certain = 100.0 * np.eye(evidence.classes)[self.outside_labels]
                item_logits = np.where(region[self.outside, None], sharpness * base[self.outside], certain)
                weights, log_evidence = correct(self.features["constant"], item_logits, self.outside_labels)
                dual = (self.whitening["constant"] @ weights).astype(np.float32)
                log_evidence -= self.item_likelihoods[inside & ~evidence.checked].sum()
                yield Explanation(base, sharpness, "constant", dual, log_prior, log_evidence, subgroup, region)

    def _subgroups(self) -> list[Subgroup]:
        if self.panel.smooth is None or np.sum(~self.evidence.is_text) > WIDEST_TABLE:
            return []
        chances = np.exp(self.item_likelihoods)
        return suspect_subgroups(self.evidence, softmax(self.panel.smooth, axis=1), chances, self.seed)

    def explanations(self) -> list[Explanation]:
        """Those that the trusted items leave plausible."""
        found = [*self._corrections(), *(one for subgroup in self._subgroups() for one in self._without(subgroup))]
        found = [self._with_verdicts(one) for one in found]
        best = max([0, *(one.log_prior + one.log_evidence for one in found)])
        return [one for one in found if one.log_prior + one.log_evidence > best - EVIDENCE_WINDOW]

    def _verdict(self, explanation: Explanation, rows: np.ndarray, kernels: dict[str, np.ndarray]) -> Verdict:
        recorded = self.evidence.labels[rows]
        labelled = (np.arange(len(rows)), recorded)
        logits = explanation.sharpness * explanation.base[rows] + kernels[explanation.kernel] @ explanation.dual
        p = softmax(np.asfortranarray(logits), axis=1)
        own, usual = p[labelled], np.exp(self.pooled[rows, recorded])
        p[labelled] = -1
        fewest = np.maximum(1 - own / usual, 0)
        if explanation.region is not None:
            inside = explanation.region[rows]
            return Verdict(fewest * inside, np.where(inside, own, usual), p.argmax(axis=1))
        independent = np.maximum(1 - own / np.maximum(self.channel.posterior[rows, recorded], 1e-3), 0)
        return Verdict((1 - INDEPENDENT_SHARE) * fewest + INDEPENDENT_SHARE * independent, own, p.argmax(axis=1))

    def by_items_alone(self) -> Explanation:
        """Logistic regression on the trusted items, which ignores the recorded labels."""
        return self._fitted(self.pooled, 0, "linear", max(self.space.scale, 1), 0)

    def verdicts(self, explanations: list[Explanation]) -> Verdict:
        """Every field has a leading axis of `explanations`."""
        shape = (len(explanations), self.evidence.rows)
        verdicts = Verdict(np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, np.int16))
        block = BLOCK_CELLS // max(self.evidence.classes, len(self.landmarks))
        for start in range(0, self.evidence.rows, block):
            rows = np.arange(start, min(start + block, self.evidence.rows))
            kernels = self._kernels(rows)
            for at, explanation in enumerate(explanations):
                for field, values in zip(verdicts, self._verdict(explanation, rows, kernels), strict=True):
                    field[at, rows] = values
        return verdicts


def weigh(explanations: list[Explanation], verdicts: Verdict) -> np.ndarray:
    """The probability of no systematic error, and then that of each explanation."""
    log_weights = np.array([one.log_prior + one.log_evidence for one in explanations])
    return softmax(np.append(np.zeros(1), log_weights - ERROR_COST * verdicts.wrong.mean(axis=1)))
