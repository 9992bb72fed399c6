"""The result of `debug_labels`, in words, tables and figures."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from jtrust.api.debugging.beliefs import against, estimates
from jtrust.api.debugging.conditions import in_words
from jtrust.api.debugging.data import DebugData
from jtrust.api.debugging.features import giveaways_in_words
from jtrust.api.debugging.figures import model_figure
from jtrust.api.debugging.options import LabelOptions
from jtrust.api.debugging.pipeline import Setup
from jtrust.api.debugging.rankings import RankContext, Ranking, RankingMethod, as_function, method_name
from jtrust.api.debugging.rankings.auto import auto
from jtrust.api.debugging.repair import Repair
from jtrust.api.debugging.review.cards import suspect_cards
from jtrust.api.debugging.review.conflicts import conflicting_copies, conflicts_in_words
from jtrust.api.debugging.review.history import History
from jtrust.api.debugging.review.sheet import next_round, review_sheet
from jtrust.api.debugging.review.stopping import stopping
from jtrust.api.debugging.review.training import training_table
from jtrust.api.result import Result, with_own_columns
from jtrust.data.fingerprints import fingerprints
from jtrust.data.review_files import Sheet
from jtrust.data.review_log import as_columns
from jtrust.data.verdicts import DOUBTS, as_verdict, word_for
from jtrust.reporting.debugging_plots import ranking_plot
from jtrust.storage.summary import Summary

# Rows in the report, and on the screen.
TOP_ROWS = 500
SHOWN_ROWS = 10
SHEET = "review.xlsx"


@dataclass(repr=False, kw_only=True)
class Suspects(Result):
    """The ranked rows, the next `sheet` to review, what to train on, and the repair if one was found."""

    sheet: Sheet

    @property
    def suspects(self) -> pd.DataFrame:
        """Every training row, most suspect first. Fill in `verdict` and pass it back as `reviewed`."""
        return self.tables["suspects"]

    @property
    def review(self) -> pd.DataFrame:
        """The rows of `review.xlsx`. Fill in `verdict`, and pass it back in a list with the earlier rounds."""
        return self.sheet.lines

    @property
    def training(self) -> pd.DataFrame:
        """The `label` and `weight` to train on, for each `row` in order. Never treat test rows this way."""
        return self.tables["training"]

    def without_own_columns(self) -> "Suspects":
        """Only the labels, suggestions and weights by row number, with nothing else of the user's table."""
        suspects = self.suspects[["row", "label", "suggested", "confidence", "in_repair", "verdict"]]
        return Suspects(
            summary={key: value for key, value in self.summary.items() if isinstance(value, str | int | float)},
            answer=[],
            tables={"suspects": suspects, "training": self.training},
            sheet=Sheet(suspects.head(0), suspects.head(0), self.sheet.choices),
        )

    def _write_own_files(self, folder: Path) -> None:
        # Imported here because openpyxl is slow to load.
        from jtrust.storage.review_sheet import write_sheet

        super()._write_own_files(folder)
        write_sheet(self.sheet, folder / SHEET)


def _suspects_table(context: RankContext, ranking: Ranking, repair: Repair, history: History) -> pd.DataFrame:
    """Indexed by row, and most suspect first."""
    id_column = context.options.id_column
    data, beliefs = context.setup.data, context.consulted_beliefs
    rows = np.arange(len(data.x))
    checked, labels = data.checked, data.labels
    # A trusted item that contradicts its row is a verdict too, which `correct` must apply.
    judged = np.union1d(data.items.rows[data.items.from_verdict], np.flatnonzero(history.still_wrong))
    verdicts = np.full(len(rows), "", dtype=object)
    verdicts[judged] = [as_verdict(label) for label in data.decode(labels[judged]).tolist()]
    verdicts[history.unsure] = word_for(DOUBTS, context.classes or [])
    suggested = np.where(checked, labels, labels if ranking.suggested is None else ranking.suggested)
    suggested[list(repair.rows)] = repair.labels
    table = pd.DataFrame(
        {
            "row": rows,
            "label": data.decode(data.recorded),
            "suggested": data.decode(suggested),
            "confidence": beliefs.confidence if beliefs else np.nan,
            "in_repair": np.isin(rows, repair.rows),
            "verdict": verdicts,
            "against": "",
            "fingerprint": fingerprints(data.table, data.own_features),
        }
    )
    if id_column is not None:
        ids = with_own_columns(table, data.table.column(id_column).to_frame()).iloc[:, -1]
        table.insert(1, ids.name, ids)
    order = ranking.order()
    still_open, done = order[~checked[order]], order[checked[order]]
    if beliefs and data.classes and data.has_features and len(data.items.x):
        top = still_open[:TOP_ROWS]
        table.loc[top, "against"] = against(data, beliefs, top)
    return table.iloc[np.concatenate([still_open, done])]


def _misses_few_items(measures: list[Summary], items: int) -> bool:
    return any(0 < len(measure.get("failing_items", ())) < items / 2 for measure in measures)


def _relaxed_tables(data: DebugData, ranking: Ranking) -> dict[str, pd.DataFrame]:
    """What the method itself would train on, for each row in the table's order."""
    tables, rows = {}, pd.DataFrame({"row": np.arange(len(data.x))})
    if ranking.soft_labels is not None:
        names = [f"p_{name}" for name in data.classes.names] if data.classes else ["value"]
        tables["soft_labels"] = rows.join(pd.DataFrame(ranking.soft_labels, columns=names))
    if ranking.weights is not None:
        tables["weights"] = rows.assign(weight=ranking.weights)
    return tables


def _repair_in_words(setup: Setup, repair: Repair, summary: Summary, budget: int) -> list[str]:
    before = in_words(summary["postcondition_before"] or [])
    after = in_words(summary["postcondition_after"] or [])
    sentences = {
        "not_tried": [repair.why_not] if repair.why_not else [],
        "no_postcondition": [],
        "already_holds": [f"The postcondition already holds, so there is nothing to repair: {before}."],
        "repaired": [
            f"Now, {before}. Changing the {len(repair.rows)} in_repair label(s) mends that, verified by retraining."
        ],
        "no_repair": [f"No repair was found within the budget of {budget} rows. After the closest attempt, {after}."],
    }[repair.outcome]
    if repair.may_have_spare:
        sentences.append("A few of those changes may be spare. To try leaving out each one, set repair=true.")
    if repair.lambda_alone:
        sentences.append(f"Changing lambda alone would do: from {setup.built.lam:.3g} to {repair.lambda_alone:.3g}.")
    if repair.outcome == "no_repair" and _misses_few_items(summary["postcondition_after"], len(setup.data.items.x)):
        sentences.append("If some items are just hard, set postcondition=trusted_error and postcondition.bound.")
    return sentences + setup.remarks()


def _ranking_curve(context: RankContext, ranking: Ranking, table: pd.DataFrame) -> tuple[np.ndarray, str]:
    """Values that fall with the rank, and what they mean."""
    if context.consulted_beliefs:
        values, meaning = table["confidence"], "confidence that the label is wrong"
    elif ranking.suggested is None or context.classes:
        values, meaning = ranking.scores, "score"
    else:
        values, meaning = np.abs(table["suggested"] - table["label"]), "size of the suggested change"
    return np.sort(values)[::-1], meaning


def _method_in_words(method: str | RankingMethod, ranking: Ranking, flagged: int) -> list[str]:
    name, rows = method_name(method), len(ranking.scores)
    if ranking.flagged is None:
        return [f"The {name} method ranked {rows:,} rows."]
    return [] if as_function(method) is auto else [f"The {name} method flags {flagged:,} of {rows:,} rows."]


def _top_rows(data: DebugData, table: pd.DataFrame, id_column: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The head of the ranked `table` as it may be shown, and the same rows' own columns."""
    id_name = None if id_column is None else data.table.find(id_column)
    # The review file needs an id even if it is ignored. It comes second, perhaps with a suffix.
    not_shown = ["fingerprint", table.columns[1]] if id_name in data.ignored else ["fingerprint"]
    top = table.head(TOP_ROWS).drop(columns=not_shown)
    return top, data.shown_columns(top["row"].to_numpy()).drop(columns=[id_name], errors="ignore")


def _outcome(context: RankContext, ranking: Ranking, repair: Repair, flagged: int) -> Summary:
    setup = context.setup
    return {
        **setup.summary("debug-labels"),
        **(ranking.summary or {}),
        "method": method_name(context.options.method),
        "flagged": flagged,
        "reviewed": int(setup.data.checked.sum()),
        "verdicts": len(setup.data.log),
        "outcome": repair.outcome,
        "repair_size": {"repaired": len(repair.rows), "already_holds": 0}.get(repair.outcome),
        "postcondition_after": repair.check and setup.measure(repair.check),
        "lambda_alone": repair.lambda_alone,
        "giveaway_columns": list(setup.data.giveaways),
    }


def present(context: RankContext, ranking: Ranking, repair: Repair, options: LabelOptions) -> Suspects:
    """The result of `debug_labels`.

    Args:
        context: the data, the trained pipeline and the beliefs.
        ranking: the method's scores and suggestions.
        repair: the outcome of the search for one.
        options: those of the job.
    """
    setup, data, beliefs = context.setup, context.setup.data, context.consulted_beliefs
    flagged = [] if ranking.flagged is None else np.flatnonzero(ranking.flagged & ~data.checked).tolist()
    history = History.of(data)
    table = _suspects_table(context, ranking, repair, history)
    top, own = _top_rows(data, table, options.id_column)
    stop = stopping(history, beliefs, options.max_wrong)
    upcoming = next_round(history, ranking.order(), beliefs, stop.plan, options.review_rows, options.seed)
    training = training_table(data, beliefs, options.seed)

    summary = _outcome(context, ranking, repair, len(flagged)) | stop.summary | training.summary
    answer = _method_in_words(options.method, ranking, len(flagged))
    carried = (
        table.join(as_columns(history.log, history.corrected, data.decode(data.recorded)))
        if len(history.log)
        else table
    )
    tables = {"suspects": carried.reset_index(drop=True), "training": training.table} | _relaxed_tables(data, ranking)
    first_rows = top.drop(columns="verdict").head(SHOWN_ROWS)
    shown = {"Most suspect": first_rows.replace("", np.nan).dropna(axis=1, how="all")}
    if beliefs and stop.wrong:
        estimated = estimates(data, beliefs._replace(wrong=stop.wrong), top["row"].to_numpy())
        tables["conflicts"] = conflicts = conflicting_copies(data, beliefs, options.seed)
        summary |= estimated.summary | {"conflicting_copies": conflicts["group"].nunique()}
        answer += estimated.answer + stop.answer + conflicts_in_words(conflicts) + training.answer
        shown |= estimated.shown
        if len(conflicts):
            shown["Copies with conflicting labels"] = conflicts.head(SHOWN_ROWS)
    else:
        answer += stop.answer
    if len(history.log):
        tables["progress"] = shown["Progress"] = history.progress()
    figures = model_figure(setup, repair.check if repair.rows else None, flagged, repair.rows)
    figures["ranking"] = partial(ranking_plot, *_ranking_curve(context, ranking, table))
    return Suspects(
        summary=summary,
        answer=answer + giveaways_in_words(data.giveaways) + _repair_in_words(setup, repair, summary, options.budget),
        tables=tables,
        shown=shown,
        rows=("Suspects with their own columns", with_own_columns(top, own)),
        figures=figures,
        cards=partial(suspect_cards, data, beliefs, top),
        sheet=review_sheet(data, table, history, upcoming),
    )
