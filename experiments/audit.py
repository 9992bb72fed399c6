"""`jtrust audit`."""

from functools import partial

from jtrust.api.audit import audit
from jtrust.experiments.job import call, entry_point

main = entry_point("audit", partial(call, audit))
