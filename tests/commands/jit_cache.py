"""A numba cache locator that lets uploaded copies of viewsel reuse the kernels compiled in the checkout."""

from pathlib import Path

from numba.core.caching import InTreeCacheLocator

ROOT = Path(__file__).parents[2]  # `tests` is not uploaded, so this is the checkout


class CheckoutCacheLocator(InTreeCacheLocator):
    """Uses the checkout's `__pycache__`, whose entries numba validates by a hash of the source file.

    `viewsel.selection` keeps its own cache, so that a test can see which copy of the code has run.
    """

    def __init__(self, py_func, py_file):
        super().__init__(py_func, py_file)
        package = py_func.__module__.rpartition(".")[0]
        if package.startswith("viewsel.") and package != "viewsel.selection":
            self._cache_path = str(ROOT.joinpath(*package.split("."), "__pycache__"))
