"""The options of `debug_labels`, `debug_lambda` and `correct`, in the records that their steps take."""

from collections.abc import Sequence
from dataclasses import dataclass

from jtrust.api import checks
from jtrust.api.debugging.conditions import POSTCONDITIONS, PostconditionChoice
from jtrust.api.debugging.data import MANY_CLASSES
from jtrust.api.debugging.learners import LEARNERS, LearnerChoice
from jtrust.api.debugging.own_model import ViewModel, check_model
from jtrust.api.debugging.rankings import METHODS, RankingMethod
from jtrust.api.debugging.solvers import SOLVERS, SolverChoice, as_solver
from jtrust.api.options import UNIT_HELP, ColumnOptions, DeviceOptions, ProgressOptions, ReadOptions, TrainingTable
from jtrust.data.labels import Label
from jtrust.data.review_files import Reviews
from jtrust.data.table import TableSource
from jtrust.data.toys import DIGITS, TOYS
from jtrust.debugging.postconditions import DEFAULT_WEIGHT
from jtrust.errors import require
from jtrust.limits import within_limit
from jtrust.options import Checked, Form, option, required

# In regression, an unset tolerance is this share of the labels' standard deviation.
TOLERANCE_SHARE = 0.2
# The slides' objective gives the trusted items no extra weight.
SLIDES_TRUST_WEIGHT = 1.0
REVIEWED_HELP = "review.xlsx or suspects.csv with verdicts filled in, or a list of several"


def learner_option(default: str) -> LearnerChoice:
    return option(default, "the pipeline to retrain; also your flax module or Learner", kinds=LEARNERS)


def _postcondition_option(default: str) -> PostconditionChoice:
    about = "what the model must satisfy besides any trusted items; also your function, or a list of several"
    return option(default, about, kinds=POSTCONDITIONS)


def _new_labels_option() -> Sequence[str]:
    return option((), "classes that only the verdicts or trusted items use", form=Form.TEXT_LIST)


def _review_size(name: str, rows: int) -> None:
    checks.at_least(1)(name, rows)
    within_limit("rows in one review sheet", rows)


@dataclass(frozen=True)
class Tables(TrainingTable):
    """These four may be given by position."""

    trusted_items: TableSource | None = option(
        None, "rows whose labels are known to be right, in the same form as train", form=Form.INPUT
    )
    trusted_label: Label = option(None, "their labels, in either form of label; by default label", form=Form.TEXT)


@dataclass(frozen=True, kw_only=True)
class ScaleOptions(Checked):
    """The units of features and of errors."""

    scale: bool | None = option(
        None,
        "standardise numeric columns; by default yes, except for the built-in tables and a flax module's arrays",
        checks.switch,
    )
    tolerance: float | None = option(
        None,
        f"how far a regression may miss a trusted item; by default {TOLERANCE_SHARE} deviations of the labels",
        checks.positive,
    )


@dataclass(frozen=True, kw_only=True)
class DataOptions(ScaleOptions, ColumnOptions, Tables):
    """How the tables become arrays."""


@dataclass(frozen=True, kw_only=True)
class ExtraEvidence(Checked):
    """What only `debug_labels` reads."""

    trust_weight: Label = option(
        None,
        f"a number, or a column of the items; by default {DEFAULT_WEIGHT:g}, or {SLIDES_TRUST_WEIGHT:g} for slides",
        form=Form.NUMBER_OR_TEXT,
    )
    reviewed: Reviews | None = option(None, REVIEWED_HELP, form=Form.INPUTS)
    unit: str | None = option(None, f"{UNIT_HELP}; by default repeated ids and copies", form=Form.TEXT)
    new_labels: Sequence[str] = _new_labels_option()
    embeddings: TableSource | None = option(None, "a matrix of more features, one row per row", form=Form.INPUT)
    trusted_embeddings: TableSource | None = option(None, "the same for the trusted items", form=Form.INPUT)
    keep: Sequence[str] = option((), "columns to use although they seem to give the label away", form=Form.TEXT_LIST)


@dataclass(frozen=True, kw_only=True)
class OwnViews(Checked):
    """What the user's own models add to the default ranking."""

    model: ViewModel | None = option(
        None, "a scikit-learn estimator or flax module of yours, to cross-fit", check_model, form=Form.FUNCTION
    )
    probabilities: TableSource | None = option(
        None, "your model's out-of-sample probabilities for each row, or its predicted values", form=Form.INPUT
    )
    trusted_probabilities: TableSource | None = option(None, "the same for the trusted items", form=Form.INPUT)
    out_of_sample: bool = option(False, "accept probabilities that fit the labels suspiciously well", checks.switch)

    def __post_init__(self) -> None:
        super().__post_init__()
        lacks_rows = self.probabilities is None and self.trusted_probabilities is not None
        require(not lacks_rows, "trusted_probabilities needs probabilities for the training rows too.")


@dataclass(frozen=True, kw_only=True)
class RankingOptions(ProgressOptions):
    """How the rows are ranked and repaired."""

    data: str = option(
        "harry_potter",
        "the built-in table; or sine, for a regression learner; or digits, which are images",
        checks.one_of([*TOYS, DIGITS]),
    )
    method: str | RankingMethod = option(
        "auto",
        f"the ranking: {', '.join(METHODS)}, or your rank(context)",
        checks.name_or_function(METHODS),
        form=Form.FUNCTION,
    )
    budget: int = option(100, "the most rows that the path may flag and a repair may change", checks.at_least(1))
    repair: bool | None = option(
        None,
        f"look for a verified repair; by default yes, except for a large network, or method=auto with many "
        f"rows of over {MANY_CLASSES} classes",
        checks.switch,
    )
    flips: Sequence[int] | None = option(
        None, "for noise_detection, the wrong rows in each class; by default a tenth, within the budget"
    )


@dataclass(frozen=True, kw_only=True)
class ReviewOptions(Checked):
    """What the next review is to be."""

    review_rows: int = option(100, "how many rows review.xlsx holds", _review_size)
    max_wrong: float | None = option(
        None, "the share of the rows that may stay wrong; says whether the review can stop", checks.fraction_or_zero
    )


@dataclass(frozen=True, kw_only=True)
class FitOptions(Checked):
    """How the learner is trained."""

    solver: SolverChoice = option(
        "exact", "the hypergradient method", lambda name, value: as_solver(value, name), kinds=SOLVERS
    )
    seed: int = option(0, "sets samples, landmarks, a network's start and the built-in tables", checks.at_least(0))


# Listed last to first: a dataclass takes its bases' fields in reverse.
@dataclass(frozen=True, kw_only=True)
class LabelOptions(DeviceOptions, FitOptions, ReviewOptions, OwnViews, ExtraEvidence, RankingOptions, DataOptions):
    """Every option of `debug_labels`."""

    learner: LearnerChoice = learner_option("kernel")
    postcondition: PostconditionChoice = _postcondition_option("trusted_items")


@dataclass(frozen=True, kw_only=True)
class LambdaOptions(DeviceOptions, FitOptions, DataOptions):
    """Every option of `debug_lambda`. The default postcondition asks for nothing until it has a bound."""

    learner: LearnerChoice = learner_option("logistic")
    postcondition: PostconditionChoice = _postcondition_option("lipschitz")


@dataclass(frozen=True)
class ReviewedTable(Checked):
    """These three may be given by position."""

    train: TableSource = required("the table that was reviewed")
    reviewed: Reviews = required(REVIEWED_HELP, form=Form.INPUTS)
    label: str = option("label", "the label column", form=Form.TEXT)


@dataclass(frozen=True, kw_only=True)
class CorrectOptions(ReadOptions, ReviewedTable):
    """Every option of `correct`."""

    id_column: str | None = option(None, "a column of ids that both tables have", form=Form.TEXT)
    new_labels: Sequence[str] = _new_labels_option()
    regression: bool = option(False, "whether labels and verdicts are numbers", checks.switch)
