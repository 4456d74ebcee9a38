from contextlib import closing
from secrets import token_hex

import pytest

from tests.support.admin import Researcher
from tests.support.admin_browser import Browsers
from tests.support.editor import Author
from tests.support.server import Server


@pytest.fixture
def owner(open_app):
    return Researcher(open_app("shift"))


@pytest.fixture
def author(owner):
    """With a draft called worry."""
    return Author(owner).start()


@pytest.fixture(scope="session")
def shared_owner(tmp_path_factory):
    """Of one real server, on which each test makes studies of its own."""
    folder = tmp_path_factory.mktemp("editor")
    with closing(Server(folder, ["shift"], workers=1, forked=True)) as server:
        owner = Researcher(server.start().http)
        owner.server = server
        yield owner


@pytest.fixture
def browse(chromium, shared_owner):
    with closing(Browsers(chromium, shared_owner.server)) as browsers:
        yield browsers


@pytest.fixture
def draft(shared_owner, browse):
    """Starts a draft from files or a preset. Gives its Author, whose `tab` opens a page of it."""

    def start(source="shift"):
        author = Author(shared_owner, f"draft-{token_hex(4)}").start(source)
        author.tab = lambda path="", **device: browse(author.home + path, shared_owner, **device)
        return author

    return start
