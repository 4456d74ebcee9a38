"""Spares a process that builds many apps the work that is the same for each."""

import pickle
import tomllib
from functools import lru_cache
from tempfile import TemporaryDirectory

from flask import Flask
from jinja2 import FileSystemBytecodeCache
from sqlalchemy.util import LRUCache
from werkzeug.routing import Rule

from emeraldlab.lab.records import credentials
from emeraldlab.store.database import Database
from emeraldlab.study.texts import markup

_templates = TemporaryDirectory(prefix="emeraldlab-templates-")


def take_shortcuts():
    # The real cost of a password would be most of the time of every test that has accounts.
    credentials.HASHING = "scrypt:1024:8:1"
    tomllib.loads = _remembered(tomllib.loads)
    markup._MARKDOWN.parse = _remembered(markup._MARKDOWN.parse)
    Flask.jinja_options = {"bytecode_cache": FileSystemBytecodeCache(_templates.name)}
    _share_routes()
    _share_statements()


def _remembered(parse):
    """Each caller gets a copy of its own, which it may change."""
    pickled = lru_cache(1_000)(lambda text, **options: pickle.dumps(parse(text, **options)))
    return lambda text, **options: pickle.loads(pickled(text, **options))


def _share_routes():
    """Werkzeug compiles a function for each route, which builds its address."""
    compile_builder, known = Rule._compile_builder, {}

    def remembered(rule, *arguments):
        key = rule.rule, repr(rule.defaults), arguments
        return known.get(key) or known.setdefault(key, compile_builder(rule, *arguments))

    Rule._compile_builder = remembered


class _Statements(LRUCache):
    """SQLAlchemy's keys start with the engine's own dialect object, where its name will do."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def _share_statements():
    set_up, statements = Database.__init__, _Statements(2_000)

    def sharing(database, engine):
        engine.update_execution_options(compiled_cache=statements)
        set_up(database, engine)

    Database.__init__ = sharing
