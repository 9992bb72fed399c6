"""Testing a saved model's budget on newly labelled rows."""

from functools import partial
from typing import Any

import numpy as np

from jtrust.api import checks
from jtrust.api.losses import describe_losses
from jtrust.api.predictor import SubsumingModel, load
from jtrust.api.result import Result, drawn_by, input_files
from jtrust.api.runtime import running_on
from jtrust.data.files import Reading
from jtrust.data.labels import label_column
from jtrust.errors import require
from jtrust.subsumption.certificate import lower_bound, rows_needed, upper_bound
from jtrust.subsumption.gains import gains


def audit(
    saved: Any,
    input: Any,
    label: Any = None,
    *,
    max_gain_b: float | None = None,
    level: float | None = None,
    group: str | None = None,
    read: Reading | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Result:
    """Is gain_b on rows like these within the budget? `status` is `confirmed`, `violated` or `undecided`.

    `saved` is a model or its folder. `label`, `max_gain_b` and `level` default to the model's own. Each of the two
    definite verdicts is a one-sided Clopper-Pearson test, wrong with probability at most `1 - level`.
    """
    model = saved if isinstance(saved, SubsumingModel) else load(saved)
    certificate = model.certificate
    require(
        certificate or max_gain_b is not None, "This model has no certificate, so give the budget: max_gain_b=0.01."
    )
    budget: Any = certificate.max_gain_b if certificate and max_gain_b is None else max_gain_b
    level = (certificate.level if certificate else 0.95) if level is None else level
    checks.fraction("max_gain_b", budget)
    checks.fraction("level", level)
    inputs = model.read(input, read)
    labels = model.classes.codes(label_column(inputs.table, model.label if label is None else label))
    with running_on(device, precision, wants_float64=False) as runtime:
        trusted, predictions = model.trusted.predict(inputs), model.logits(inputs, device).argmax(axis=1)
    rows, measured = len(labels), gains(predictions, trusted, labels)
    lost_rows, losses = describe_losses(inputs, np.arange(rows), labels, trusted, predictions, group, level)
    low, high = (float(bound(len(lost_rows), rows, level)) for bound in (lower_bound, upper_bound))
    verdict = "confirmed" if high <= budget else "violated" if low > budget else "undecided"
    answer = [
        f"The budget of {budget:.2%} is {verdict} at the {level * 100:g}% level.",
        f"The model lost {len(lost_rows):,} of {rows:,} rows: gain_b is {measured.gain_b:.2%}, with one-sided bounds "
        f"{low:.2%} and {high:.2%}. Accuracy is {measured.accuracy:.2%}, against the trusted model's "
        f"{measured.trusted_accuracy:.2%}.",
    ]
    if verdict == "undecided" and (needed := rows_needed(measured.gain_b, budget, level)):
        answer.append(f"At this rate, about {needed:,} rows would confirm it.")
    summary = {"command": "audit", "status": verdict, "verdict": verdict, "max_gain_b": budget, "level": level}
    summary |= {"rows": rows, **measured._asdict(), "lower_bound": low, "upper_bound": high}
    return Result(
        summary=summary | {"columns": model.encoding.kinds, "notes": inputs.table.notes, "device": runtime.describe()},
        answer=answer,
        tables={"losses": losses, "lost_rows": lost_rows},
        shown={"Losses": losses.head(30)},
        rows=("Lost rows", lost_rows),
        figures={"losses": partial(drawn_by, "subsumption_plots.interval_plot", losses, budget)},
        inputs=input_files(input),
    )
