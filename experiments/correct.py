"""`jtrust correct`."""

from functools import partial

from jtrust.api.review import correct
from jtrust.experiments.job import call, entry_point

main = entry_point("correct", partial(call, correct))
