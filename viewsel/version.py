"""The version of viewsel."""

__version__ = "0.1.0"
