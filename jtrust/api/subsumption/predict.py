"""The `predict` command."""

from dataclasses import dataclass

import pandas as pd

from jtrust.api.result import Result, input_files, with_own_columns
from jtrust.api.subsumption.fitted.network import FittedNetwork
from jtrust.api.subsumption.inputs import Inputs
from jtrust.api.subsumption.model import Answers, SubsumingModel
from jtrust.api.subsumption.saved_options import SavedModelOptions
from jtrust.data.numbered import kinds_in_brief
from jtrust.data.values import Values
from jtrust.options import Form, option, takes
from jtrust.storage.summary import Summary

SHOWN_CLASSES = 20


@dataclass(frozen=True, kw_only=True)
class PredictOptions(SavedModelOptions):
    id_column: str | None = option(None, "a column to copy into predictions.csv", form=Form.TEXT)


def _answers(model: SubsumingModel, inputs: Inputs, options: PredictOptions) -> tuple[Answers, Summary]:
    """Also says where they were computed."""
    precision = model.complex.dtype.name if isinstance(model.complex, FittedNetwork) else "float64"
    host: Summary = {"platform": "cpu", "kind": "cpu", "count": 1, "precision": precision}
    if options.device == "auto" and not model.needs_jax:
        return model.answers(inputs), host
    from jtrust.api.runtime import running_on

    with running_on(options.device, options.precision, wants_float64=False) as runtime:
        return model.answers(inputs), runtime.describe() if model.needs_jax else host


@takes(PredictOptions)
def predict(options: PredictOptions) -> Result:
    """Predict with a saved model."""
    model, inputs = options.model_and_inputs()
    (predictions, probabilities), device = _answers(model, inputs, options)
    typed, spelt = pd.Series(model.labels_of(predictions)), pd.Series(model.classes.decode(predictions))
    # The file must spell a label such as TRUE or +1 as the training table did.
    keeps_spelling = typed.dtype == spelt.dtype or typed.astype(str).equals(spelt)
    table = pd.DataFrame({"prediction": typed if keeps_spelling else spelt})
    if isinstance(model.classes, Values):
        shown = {"Predicted values": table.describe().reset_index(names="")}
    else:
        shown = {
            "Predictions by class": table["prediction"].value_counts().rename("rows").reset_index().head(SHOWN_CLASSES)
        }
        table = table.join(pd.DataFrame(probabilities, columns=[f"p_{name}" for name in model.classes.names]))
    if options.id_column is not None:
        table = with_own_columns(table, inputs.table.column(options.id_column).to_frame())
    return Result(
        summary={
            "command": "predict",
            "status": "ok",
            "rows": len(table),
            "columns": kinds_in_brief(model.encoding.kinds),
            "notes": inputs.table.notes,
            "device": device,
        },
        answer=[f"Predicted {len(table):,} rows."],
        tables={"predictions": table},
        shown=shown,
        inputs=input_files(options.input),
    )
