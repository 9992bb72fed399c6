"""The saved-model file and its format version. `docs/formats.md` describes the contents."""

import re
from pathlib import Path

import numpy as np

from jtrust.data.ngrams import FORMAT_1_WORDS
from jtrust.errors import InputError, require
from jtrust.parts import TAG, Stored
from jtrust.storage.files import read_tree, write_tree

FORMAT_VERSION = 4
FORMAT_1_MOST_LEVELS = 100
FORMAT_1_EMBEDDINGS = {"none": "NoEmbedding", "bins": "Bins", "landmarks": "Landmarks"}
FILE_NAME = "model.safetensors"
PICKLE_SUFFIXES = frozenset({".joblib", ".pkl", ".pickle"})
PICKLE_STARTS = [bytes([0x80, protocol]) for protocol in range(2, 6)]


def write_model(contents: dict[str, Stored], folder: Path) -> None:
    write_tree({"format_version": FORMAT_VERSION, **contents}, folder / FILE_NAME)


def model_file(saved: Path) -> Path:
    """`saved` may be the file, its folder, or the run folder around that."""
    found = [path for path in (saved, saved / FILE_NAME, saved / "model" / FILE_NAME) if path.is_file()]
    require(found, f"There is no saved model at {saved}. Give the model folder of a subsume run.")
    return found[0]


def _usual_gaps(column: dict[str, Stored]) -> float:
    """Format 1 shows only whether a column had gaps. Where it had, half of its rows are taken to."""
    if column[TAG] == "NumberColumn":
        had_gaps = column["marks_missing"]
    elif column[TAG] == "CategoryColumn":
        had_gaps = "" in column["levels"] or len(column["levels"]) == FORMAT_1_MOST_LEVELS
    else:
        had_gaps = True
    return 0.5 if had_gaps else 0.0


def _from_format_1(contents: dict[str, Stored]) -> dict[str, Stored]:
    gaps = {column["name"]: _usual_gaps(column) for column in contents["encoding"]["columns"]}
    for column in contents["encoding"]["columns"]:
        if column[TAG] == "TextColumn":
            words = {"kind": FORMAT_1_WORDS, "terms": column.pop("vocabulary"), "idf": column.pop("idf")}
            column["vocabularies"] = [{TAG: "Vocabulary", **words}]
    contents["habits"] = {TAG: "Habits", "missing": contents.pop("missing_words"), "gaps": gaps}
    contents["roles"] = {TAG: "Roles"}
    if contents["complex"][TAG] == "FittedEstimator":
        contents["complex"] |= {"encoded": True, "predicts_codes": True}
    if contents["complex"][TAG] == "FittedNetwork":
        network = contents["complex"]
        network["embedding"] = {TAG: FORMAT_1_EMBEDDINGS[network["embedding"]], "constants": network.pop("constants")}
        if network["layers"]:
            network["layers"] |= {TAG: "Layers"}
    return contents


def _from_format_2(contents: dict[str, Stored]) -> dict[str, Stored]:
    """Its probabilities were the complex model's, shifted, and its prediction the likeliest class."""
    shift = contents["shift"]
    weights, bias = np.array([1.0, shift] if shift else [1.0]), np.zeros(len(contents["classes"]["names"]))
    blend = {TAG: "Blend", "weights": weights, "bias": bias}
    contents["decider"] = {TAG: "Decider", "blend": blend, "by_blend": True, "hears_trusted": bool(shift)}
    if contents["certificate"]:
        contents["certificate"] |= {TAG: "Certificate"}
    return {TAG: "SubsumingModel"} | contents


def _from_format_3(contents: dict[str, Stored]) -> dict[str, Stored]:
    """It took a list of one, such as `['red']`, for a category of its own. The new fields all have defaults."""
    for column in contents["encoding"]["columns"]:
        if column[TAG] == "CategoryColumn":
            column["levels"] = [re.sub(r"^\['([^']*)'\]$", r"\1", level) for level in column["levels"]]
    if contents["trusted"][TAG] == "TrustedSaved":
        _from_format_3(contents["trusted"]["model"])
    return contents


def _why_unreadable(path: Path, error: ValueError) -> str:
    with path.open("rb") as file:
        is_pickle = file.read(2) in PICKLE_STARTS or PICKLE_SUFFIXES.intersection(path.suffixes)
    if is_pickle:
        return (
            f"{path} is a joblib or pickle file, which can run any code, so jtrust does not open it. If you trust it, "
            "pass trusted=joblib.load(PATH) in Python, or put its predictions in a column and set trusted_column."
        )
    if path.suffix != ".safetensors":
        return f"{path} is not a jtrust model. Give the model folder of a subsume run."
    return f"{path} is cut short, damaged or not a jtrust model ({error}). Copy it again."


def read_model(saved: Path) -> dict[str, Stored]:
    path = model_file(saved)
    try:
        contents = read_tree(path)
    except ValueError as error:
        raise InputError(_why_unreadable(path, error)) from error
    version = contents.pop("format_version", None)
    migrations = [_from_format_1, _from_format_2, _from_format_3]
    require(version in range(1, FORMAT_VERSION + 1), f"{path} has format {version}, which needs a newer jtrust.")
    for migrate in migrations[version - 1 :]:
        contents = migrate(contents)
    return contents
