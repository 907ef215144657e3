"""Dropping many partitions through seam, against the engine's own DROP PARTITION, on Spark and local disk."""

import time
from pathlib import Path

from bench.common import report, running
from testbed.clients import Client
from testbed.engines import Spark
from testbed.proxy import Seam

# By kind of table. Keeping a managed table's files is slow.
PARTITIONS = {"EXTERNAL": 5000, "": 500}


def create(engine: Client, folder: Path, kind: str, count: int) -> None:
    location = f"LOCATION '{folder}'" if kind else ""
    engine.run(f"CREATE {kind} TABLE {folder.name} (id INT) PARTITIONED BY (dt INT) STORED AS PARQUET {location}")
    engine.run(f"INSERT INTO {folder.name} PARTITION (dt = 0) VALUES (1)")
    content = next((folder / "dt=0").glob("part-*")).read_bytes()
    for value in range(1, count):
        (folder / f"dt={value}").mkdir()
        (folder / f"dt={value}" / "part-0.parquet").write_bytes(content)
    engine.run(f"MSCK REPAIR TABLE {folder.name}")


def time_drop(client: Client, table: str, count: int, clause: str) -> float:
    specs = ", ".join(f"PARTITION (dt = {value})" for value in range(count))
    start = time.monotonic()
    client.run(f"ALTER TABLE {table} DROP {specs} {clause}")
    seconds = time.monotonic() - start
    if client.rows(f"SHOW PARTITIONS {table}"):
        raise RuntimeError(f"{table} still has partitions")
    return seconds


def dropping(directory: Path) -> None:
    spark = Spark(directory / "spark")
    spark.short_lived = False
    with running(spark), running(Seam(directory / "seam", spark.port)) as seam:
        direct, via = Client(spark.port), Client(seam.port)

        def drop(client: Client, name: str, kind: str, count: int, clause: str = "") -> float:
            create(direct, spark.warehouse / name, kind, count)
            return time_drop(client, name, count, clause)

        drop(direct, "warm_up", "", 300)
        for kind, count in PARTITIONS.items():
            peer = drop(direct, f"peer{count}", kind, count)
            for number, clause in enumerate(("WITH DATA", "")):
                name = f"dropping {count} partitions, {kind.lower() or 'managed'}, {clause or 'keeping files'}"
                report(name, drop(via, f"own{count}_{number}", kind, count, clause), peer, "s", "the engine's drop")
