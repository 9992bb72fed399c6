"""`jtrust predict`."""

from functools import partial

from jtrust.api.predictor import predict
from jtrust.experiments.job import call, entry_point

main = entry_point("predict", partial(call, predict))
