"""`jtrust make-bugs`."""

from functools import partial

from jtrust.api.bug_cases import make_bugs
from jtrust.experiments.job import call, entry_point

main = entry_point("make-bugs", partial(call, make_bugs))
