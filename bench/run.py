"""Dropping many partitions through seam, against the engine's own DROP PARTITION, on Spark and local disk."""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from testbed.clients import Client
from testbed.engines import Spark
from testbed.proxy import Seam

# Name, table kind, whether it goes through seam, clause. The first of each kind is the peer of the rest.
CASES = [
    ("external: the engine's own drop (keeps files)", "EXTERNAL", False, ""),
    ("external: seam, WITH DATA", "EXTERNAL", True, "WITH DATA"),
    ("external: seam, keeping files", "EXTERNAL", True, ""),
    ("managed: the engine's own drop (deletes files)", "", False, ""),
    ("managed: seam, WITH DATA", "", True, "WITH DATA"),
    ("managed: seam, keeping files", "", True, ""),
]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--partitions", type=int, default=5000)
    parser.add_argument("--only", default="", help="only the cases whose names start with this")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seam-bench-")))
        spark = Spark(directory / "spark")
        spark.short_lived = False
        seam = Seam(directory / "seam", spark.port)
        for server in (spark, seam):
            stack.callback(server.stop)
            server.start()
        direct, via = Client(spark.port), Client(seam.port)
        create(direct, spark.warehouse / "warm_up", "", 300)
        time_drop(direct, "warm_up", 300, "")

        print(f"Dropping {options.partitions} partitions of one file each", flush=True)
        peers: dict[str, float] = {}
        for number, (name, kind, through_seam, clause) in enumerate(CASES):
            if not name.startswith(options.only):
                continue
            create(direct, spark.warehouse / f"t{number}", kind, options.partitions)
            seconds = time_drop(via if through_seam else direct, f"t{number}", options.partitions, clause)
            print(f"{name:50} {seconds:7.1f} s {seconds / peers.setdefault(kind, seconds):6.2f} x", flush=True)


if __name__ == "__main__":
    main()
