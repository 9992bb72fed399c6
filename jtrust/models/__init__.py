"""Models as pure functions. The flax modules are in `jtrust.models.networks`, which is slower to import.

Names load on first use, so that `tree`, `layers` and `boosting` need no JAX. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
