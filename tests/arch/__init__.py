"""`machine` is the module that describes the processor on which the tests run."""

import importlib
import platform

machine = importlib.import_module(f"arch.{platform.machine()}")
