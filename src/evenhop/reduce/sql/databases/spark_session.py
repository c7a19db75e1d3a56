"""Starting Spark, where the user has no session."""

import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from evenhop.support.errors import InputError
from evenhop.support.memory import free_bytes
from evenhop.support.options import EngineOptions

_PACKAGES = ("pyspark", "pyarrow")
_LEAST_HEAP, _MOST_HEAP = 512 << 20, 8 << 30
_OLDEST_JAVA = 17
WAY_TO_JAVA = (
    "Install it, as with `apt install openjdk-17-jre-headless` or `brew install openjdk@17`, and set JAVA_HOME to it. "
    f"Or use {EngineOptions.engine('duckdb')}, which needs no Java."
)
ON_ONE_MACHINE = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.sql.shuffle.partitions": "16",
}
_FOR_OUR_QUERIES = {
    "spark.sql.adaptive.enabled": "true",
    # With it, a join needs no sort wherever the nodes of each partition fit in memory.
    "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": "64MB",
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "false",
    # Its time doubles with each step of a query.
    "spark.sql.constraintPropagation.enabled": "false",
}
_BROADCAST_SHARE = 1 / 160
"""Of the smallest heap: the most Parquet that goes to each executor to save a shuffle. There it grows tenfold."""
_own = SimpleNamespace(session=None, stack=None, users=0)
"""The session that `started` made, the `ExitStack` that stops it, and how many callers are using it."""


def is_spark_frame(thing: Any) -> bool:
    return any(
        kind.__module__.startswith("pyspark.sql") and kind.__name__ == "DataFrame" for kind in type(thing).__mro__
    )


def require_spark_extra() -> None:
    if missing := [name for name in _PACKAGES if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"Spark needs {', '.join(missing)}, which the core install leaves out. Install evenhop with its [spark] "
            'extra: in its folder, pip install ".[spark]".'
        )


def is_submitted() -> bool:
    """Whether spark-submit started this process. Its flags then decide where Spark runs."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def users_session() -> Any:
    """The user's own Spark session, or None. One that evenhop started does not count."""
    from pyspark.sql import SparkSession

    if _own.users:
        return None
    return SparkSession.getActiveSession() or SparkSession._instantiatedSession


def own_copy(session: Any) -> Any:
    """A session with the same context, catalogues and cache, so that our views and settings stay out of the user's."""
    from pyspark.sql import SparkSession

    copy = SparkSession(session.sparkContext, session._jsparkSession.cloneSession())
    context = session.sparkContext
    heap = context._jvm.Runtime.getRuntime().maxMemory()
    if not context.master.startswith("local[") and context.master != "local":
        heap = min(heap, context._jsc.sc().executorMemory() << 20)
    settings = _FOR_OUR_QUERIES | {"spark.sql.autoBroadcastJoinThreshold": str(int(_BROADCAST_SHARE * heap))}
    for name, value in settings.items():
        copy.conf.set(name, value)
    return copy


def _require_java() -> None:
    """Java is run, since macOS has a `java` that only says where to get one."""
    home = os.environ.get("JAVA_HOME")
    if (java := shutil.which("java", path=str(Path(home) / "bin") if home else None)) is None:
        found = f"JAVA_HOME is {home}, which has no bin/java" if home else "there is no `java` on the PATH"
    else:
        said = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace")
        version = re.search(r'version "(?:1\.)?(\d+)', said.stderr + said.stdout)
        if version and int(version[1]) >= _OLDEST_JAVA:
            return
        found = f"{java} is Java {version[1]}" if version else f"{java} starts none"
    raise InputError(f"Spark needs Java 17 or 21, and {found}. {WAY_TO_JAVA}")


@contextmanager
def started(master: str | None, memory_limit: int | None) -> Iterator[Any]:
    """A session of our own. A repair's predictions hold theirs, so several callers may share it. The last stops it."""
    if not _own.users:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="evenhop-", ignore_cleanup_errors=True)))
            _own.session = _start(master, memory_limit, folder)
            stack.callback(_stop, _own.session)
            _own.stack = stack.pop_all()
    _own.users += 1
    try:
        yield _own.session
    finally:
        _own.users -= 1
        if not _own.users:
            _own.stack.close()


def _stop(session: Any) -> None:
    from py4j.protocol import Py4JError

    # If Java has died, the reason is already on its way to the user.
    with suppress(Py4JError, OSError):
        session.stop()


def _start(master: str | None, memory_limit: int | None, folder: Path) -> Any:
    from pyspark.sql import SparkSession

    settings: dict[str, Any] = {"spark.app.name": "evenhop"}
    if not is_submitted():
        _require_java()
        heap = max(memory_limit or min(free_bytes() // 2, _MOST_HEAP), _LEAST_HEAP)
        settings |= {
            "spark.master": master or "local[*]",
            "spark.driver.memory": f"{heap >> 20}m",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.warehouse.dir": str(folder / "warehouse"),
        }
        if settings["spark.master"].startswith("local"):
            settings |= ON_ONE_MACHINE | {"spark.local.dir": str(folder)}
    return SparkSession.Builder().config(map=settings).getOrCreate()
