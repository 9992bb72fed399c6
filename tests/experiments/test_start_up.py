"""What a fresh process imports, and what it leaves to the painter."""

import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

import jtrust

COMMAND = """
import sys
from jtrust.experiments.cli import main
from jtrust.reporting import painter

{prelude}
main()
print("loaded:", *(name for name in ("flax", "jax", "matplotlib", "optax", "sklearn") if name in sys.modules))
"""
BESIDE_OUR_COPY = """
import sys
from jtrust.models.boosting import load_lightgbm

load_lightgbm()
assert "sklearn" not in sys.modules
from lightgbm import LGBMClassifier
from sklearn.base import is_classifier

print(is_classifier(LGBMClassifier(verbose=-1).fit([[0], [1]], [0, 1])))
"""


def last_line(folder, code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=folder, text=True).splitlines()[-1]


def test_predict_imports_nothing_of_training_and_answers_as_python_does(tmp_path):
    model = jtrust.subsume(max_gain_b=0.02, epochs=2).model
    model.save(tmp_path / "model")
    rows = pd.DataFrame({"f1": [0.0, -9.0, 5.0], "f2": [-3.0, 7.0, 0.0]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["predict", "saved=model", "input=rows.csv", "out=run"]
    assert last_line(tmp_path, COMMAND.format(prelude=""), *arguments) == "loaded:"
    assert pd.read_csv(tmp_path / "run/predictions.csv")["prediction"].tolist() == model.predict(rows).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("job", [["debug-lambda"], ["debug-labels"], ["subsume", "epochs=2"]])
def test_the_painter_draws_and_if_it_has_died_the_command_does(tmp_path, job):
    killing = "start = painter.start_painter\npainter.start_painter = lambda: (start(), painter._waiting[0].kill())"
    assert "matplotlib" not in last_line(tmp_path, COMMAND.format(prelude=""), *job, "out=aside")
    assert "matplotlib" in last_line(tmp_path, COMMAND.format(prelude=killing), *job, "out=here")
    pictures = sorted((tmp_path / "here").glob("*.png"))
    assert len(pictures) >= 2
    for picture in pictures:
        with Image.open(picture) as here, Image.open(tmp_path / "aside" / picture.name) as aside:
            assert here.tobytes() == aside.tobytes()


def test_a_users_own_lightgbm_is_whole_beside_our_copy(tmp_path):
    assert last_line(tmp_path, BESIDE_OUR_COPY) == "True"
