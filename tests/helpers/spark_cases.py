"""What the tests of Spark and of Spark Connect share."""

import os

import pandas as pd
import pyarrow
import pytest

QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
in_full = pytest.mark.skipif(
    not os.environ.get("EVENHOP_EVERY_SPARK_CASE"),
    reason="They take a minute each on Spark. `make test-spark` runs them.",
)


def as_frames(spark, given):
    """In another order, and on both executors."""
    frames = {name: value for name, value in given.items() if isinstance(value, pd.DataFrame)}
    tables = {name: pyarrow.Table.from_pandas(frame, preserve_index=False) for name, frame in frames.items()}
    return given | {name: spark.createDataFrame(table).repartition(2) for name, table in tables.items()}
