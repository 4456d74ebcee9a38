"""Runs independent pieces of work here, on this machine's cores, or on a Dask cluster."""

import io
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import joblib

from emeraldlab.core import plugins
from emeraldlab.core.errors import UserError
from emeraldlab.core.progress import showing_progress
from emeraldlab.core.task import Task
from emeraldlab.models.registry import KINDS
from emeraldlab.study.schema.frozen import Study
from emeraldlab.tasks.registry import load_task_file

Item = TypeVar("Item")
Result = TypeVar("Result")

PLUGIN_MODULES = "emeraldlab_plugin_"
CONNECT_SECONDS = 10
# Enough to keep a large cluster busy, while memory stays flat however many items follow.
QUEUED_ON_CLUSTER = 2_000


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    label: str | None = None,
) -> list[Result]:
    """Each item's result, in the items' order. A label shows the progress."""
    listed = list(items)
    results: dict[int, Result] = {}
    work = as_finished(function, listed, len(listed), jobs, scheduler)
    with showing_progress(label, len(listed)) as advance, closing(work):
        for index, result in work:
            results[index] = result
            advance()
    return [results[index] for index in range(len(listed))]


def as_finished(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    count: int,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[tuple[int, Result], None, None]:
    """Each item's index and result, as soon as it is there. No `jobs` means every core."""
    if jobs is not None and jobs < 1:
        raise UserError(f"jobs: expected at least 1, not {jobs}.")
    workers = min(jobs or joblib.cpu_count(), count)
    if scheduler is None and workers <= 1:
        yield from enumerate(map(function, items))
        return
    parcels = (_pack((index, function, item)) for index, item in enumerate(items))
    answers = _on_cores(parcels, workers) if scheduler is None else _on_cluster(parcels, scheduler)
    with closing(answers):
        for answer in answers:
            yield pickle.loads(answer)


def _on_cores(parcels: Iterator[bytes], workers: int) -> Generator[bytes, None, None]:
    # Ctrl-C reaches the workers too. They leave it to this process, which then stops them.
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    pool = joblib.Parallel(workers, return_as="generator_unordered", **deaf)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*adjusting the input task iterator", UserWarning)
        yield from pool(joblib.delayed(_run)(parcel) for parcel in parcels)


def _on_cluster(parcels: Iterator[bytes], address: str) -> Generator[bytes, None, None]:
    distributed = plugins.from_extra("dask", "distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answered at {address}: {error}") from None
    with client:
        first = client.map(_run, list(islice(parcels, QUEUED_ON_CLUSTER)), pure=False)
        running = distributed.as_completed(first, loop=client.loop)
        del first
        for future in running:
            yield future.result()
            for parcel in islice(parcels, 1):
                running.add(client.submit(_run, parcel, pure=False))


def _run(parcel: bytes) -> bytes:
    index, function, item = pickle.loads(parcel)
    return _pack((index, function(item)))


def _pack(contents: object) -> bytes:
    buffer = io.BytesIO()
    _Packer(buffer).dump(contents)
    return buffer.getvalue()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends a user's task or model as the place of its file, which the receiver loads."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Study):
            # A study keeps its tasks once asked for them, and so takes their code along.
            _ = obj.tasks
        if (
            isinstance(obj, type)
            and issubclass(obj, (Task, *KINDS))
            and obj.__module__.startswith(PLUGIN_MODULES)
        ):
            file = sys.modules[obj.__module__].__file__
            load = load_task_file if issubclass(obj, Task) else plugins.import_file
            return _reload, (load, file, obj.__module__, obj.__name__)
        return super().reducer_override(obj)


def _reload(load: Callable[[Path], object], file: str, module: str, name: str) -> Any:
    load(Path(file))
    # A plugin's module is named after its contents.
    if module not in sys.modules:
        raise UserError(f"{file} changed after it was loaded, or differs on a worker. Run again.")
    return getattr(sys.modules[module], name)
