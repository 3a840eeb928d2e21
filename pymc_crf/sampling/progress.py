"""A progress bar for terminals and notebooks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Callable[[int], None]]:
    """Show a bar, and yield the function that sets how many steps are done."""
    progress = Progress(disable=not shown, auto_refresh=False)
    bar = progress.add_task(label, total=total)
    if shown and progress.console.is_jupyter:
        # rich's own live display needs ipywidgets, and shows only a warning without it.
        from IPython.display import display

        output = display(progress, display_id=True)

        def update(done: int) -> None:
            progress.update(bar, completed=done)
            output.update(progress)

        yield update
    else:
        with progress:
            yield lambda done: progress.update(bar, completed=done, refresh=True)
