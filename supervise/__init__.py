"""What a tree of agents did, what it cost, and whether it worked.

The names in `__init__.pyi` are the whole public library. Each loads on first use, so importing this costs little.
"""

import lazy_loader

__version__ = "3.0.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
