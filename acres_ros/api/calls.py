"""What makes our code a good guest in a user's Python process."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from acres_ros.core.console import as_library
from acres_ros.core.outputs import as_refusal
from acres_ros.core.plugins import load_class
from acres_ros.runtime.task import load_task

_PROGRESS_AFTER_S = 3.0


@contextmanager
def library_call() -> Iterator[None]:
    """The caller's Matplotlib style does not reach our pictures, and ours does not outlast the call.

    Nor do our warning filters, or the folders that are added to `sys.path` for plugins. What the command would refuse
    with exit code 2 is raised as `BadInput`.
    """
    import matplotlib

    for loader in (load_class, load_task):  # A notebook may have defined a class again.
        loader.cache_clear()
    path = sys.path.copy()
    with as_library(_PROGRESS_AFTER_S), matplotlib.rc_context(), warnings.catch_warnings():
        from acres_ros.farm.picture import use_our_fonts

        matplotlib.rc_file_defaults()
        use_our_fonts()
        try:
            yield
        except OSError as error:
            raise as_refusal(error) from error
        finally:
            sys.path[:] = path
