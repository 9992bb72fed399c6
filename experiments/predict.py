"""`jtrust predict`."""

from functools import partial

from jtrust.experiments.job import call, entry_point

from jtrust.api.predictor import predict

main = entry_point("predict", partial(call, predict))
