from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine


@contextmanager
def blank_figures(but=()):
    """Figures are plotted, but saved blank: layout and rendering are most of their time.

    It can decorate a test or a fixture. `but` holds how the names start of those to draw all the
    same: any that the test reads, and any kind that no other test draws.
    """
    lay_out, save = ConstrainedLayoutEngine().execute, Figure.savefig

    def finish(figure, file, **options):
        figure.set_visible(Path(file).name.startswith(but))
        if figure.get_visible() and file.endswith(".svg"):
            lay_out(figure)
        save(figure, file, **options)

    with (
        patch.object(ConstrainedLayoutEngine, "execute", lambda *_: None),
        patch.object(Figure, "savefig", finish),
    ):
        yield
