"""Puts `frozen_list.py` in the place of genai-prices' own data, so that a change in real rates fails no test.

Python runs this file at its start when this folder is on PYTHONPATH.
"""

import os
import sys
from importlib.util import spec_from_file_location

FROZEN_LIST = os.path.join(os.path.dirname(__file__), "frozen_list.py")


class FrozenListFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, FROZEN_LIST) if name == "genai_prices.data" else None


sys.meta_path.insert(0, FrozenListFinder)
