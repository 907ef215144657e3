"""Queries on two years of hours, merged, against the hourly table, Iceberg and a view; and merging, against by hand."""

import itertools
import shutil
import statistics
from datetime import datetime, timedelta
from pathlib import Path

import numpy
import pyarrow
import pyarrow.parquet

from bench.common import report, running, seconds
from testbed.clients import Client
from testbed.engines import Iceberg, Spark
from testbed.proxy import Seam

HOURS = [f"{datetime(2018, 1, 1) + timedelta(hours=i):%Y%m%d%H}" for i in range(17_520)]
ROWS_PER_HOUR = 100
COLUMNS = "id BIGINT, amount BIGINT, name STRING"
# seam merges these itself. It adopts the other months, whose 16,000 partitions would take the metastore long to drop.
OWN_MONTHS = ("201804", "201806")
QUERIES = {
    "one year": "SELECT count(*), sum(amount) FROM {} WHERE dt >= '2018031512' AND dt < '2019031512'",
    "one hour": "SELECT count(*), sum(amount) FROM {} WHERE dt = '2018041316'",
    "a join on dt": "SELECT count(*), sum(amount) FROM {} e JOIN outages o ON e.dt = o.dt "
    "WHERE o.dt BETWEEN '2018041000' AND '2018041023'",
}


def rows_of(hour: str) -> pyarrow.Table:
    amounts = numpy.random.default_rng(int(hour)).integers(0, 10**6, ROWS_PER_HOUR)
    ids = numpy.arange(ROWS_PER_HOUR) + int(hour) * ROWS_PER_HOUR
    return pyarrow.table({"id": ids, "amount": amounts, "name": [f"name {amount % 1000}" for amount in amounts]})


def create(engine: Client, folder: Path, hours: list[str], columns: str = COLUMNS, kind: str = "EXTERNAL") -> None:
    location = f"LOCATION '{folder}'" if kind else ""
    engine.run(f"CREATE {kind} TABLE {folder.name} ({columns}) PARTITIONED BY (dt STRING) STORED AS PARQUET {location}")
    for hour in hours:
        (folder / f"dt={hour}").mkdir(parents=True)
        pyarrow.parquet.write_table(rows_of(hour), folder / f"dt={hour}" / "part-0.parquet")
    engine.run(f"MSCK REPAIR TABLE {folder.name}")


def hours_of(*months: str) -> list[str]:
    return [hour for hour in HOURS if hour.startswith(months)]


def create_peers(direct: Client, warehouse: Path) -> None:
    source = pyarrow.concat_tables(rows_of(hour).append_column("dt", [[hour] * ROWS_PER_HOUR]) for hour in HOURS)
    warehouse.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(source, warehouse / "source.parquet")
    rows = f"parquet.`{warehouse / 'source.parquet'}`"
    direct.run(f"CREATE TABLE ice.db.berg ({COLUMNS}, dt STRING) USING iceberg PARTITIONED BY (truncate(6, dt))")
    direct.run("ALTER TABLE ice.db.berg WRITE ORDERED BY dt")
    direct.run(f"INSERT INTO ice.db.berg SELECT * FROM {rows}")
    direct.run(f"CREATE TABLE outages USING parquet AS SELECT DISTINCT dt FROM {rows} WHERE dt LIKE '%7'")

    create(direct, warehouse / "merged", hours_of(*OWN_MONTHS), f"{COLUMNS}, original_dt STRING")
    direct.run(
        f"""INSERT INTO merged PARTITION (dt) SELECT id, amount, name, dt AS hour, substr(dt, 1, 6) AS month FROM {rows}
            WHERE substr(dt, 1, 6) NOT IN {OWN_MONTHS} DISTRIBUTE BY month SORT BY month, hour"""
    )
    direct.run(
        """CREATE VIEW united AS SELECT id, amount, name, dt FROM merged WHERE length(dt) = 10
           UNION ALL SELECT id, amount, name, original_dt FROM merged WHERE length(dt) = 6"""
    )


def median_times(sql: str, sides: dict[str, tuple[Client, str]], runs: int) -> dict[str, float]:
    """In milliseconds, taken in turns. All sides must give the same rows."""
    answers = {name: client.rows(sql.format(table)) for name, (client, table) in sides.items()}
    if len(set(map(repr, answers.values()))) != 1:
        raise RuntimeError(f"{sql} gave {answers}")
    turns = [[seconds(client.run, sql.format(table)) for client, table in sides.values()] for _ in range(runs)]
    return {name: 1000 * statistics.median(times) for name, *times in zip(sides, *turns, strict=True)}


def queries(directory: Path) -> None:
    spark = Iceberg(directory / "spark")
    # In a catalog of its own, since as the default one it takes no views.
    spark.conf = {key.replace("spark_catalog", "ice"): value for key, value in spark.conf.items()}
    spark.conf["spark.sql.catalog.ice"] = "org.apache.iceberg.spark.SparkCatalog"
    spark.short_lived = False
    with running(spark), running(Seam(directory / "seam", spark.port)) as seam:
        direct, via = Client(spark.port), Client(seam.port)
        create_peers(direct, spark.warehouse)
        via.run("ALTER TABLE merged SET PARTITION POLICY (layout = 'in_place')")
        for month in OWN_MONTHS:
            via.run(f"ALTER TABLE merged MERGE PARTITIONS FOR '{month}'")
        create(direct, spark.warehouse / "hourly", HOURS)
        direct.run("REFRESH TABLE merged")
        shutil.copytree(seam.directory / "state", directory / "trusting" / "state")
        with running(Seam(directory / "trusting", spark.port, 'recheck_enrolled = "1 hour"')) as trusting:
            own = {"": (via, "merged"), ", recheck_enrolled set": (Client(trusting.port), "merged")}
            peers = {"Iceberg": (direct, "ice.db.berg"), "the view": (direct, "united")}
            hourly = {"the hourly table": (direct, "hourly")}
            for sql in QUERIES.values():
                median_times(sql, own | peers, 15)  # For the JVM's compiler.
            for name, sql in QUERIES.items():
                for others, runs in ((hourly, 3 if name == "one year" else 15), (peers, 21)):
                    times = median_times(sql, own | others, runs)
                    for variant, peer in itertools.product(own, others):
                        report(name + variant, times[variant], times[peer], "ms", peer)


def merge_by_hand(direct: Client, folder: Path, month: str) -> None:
    direct.run(
        f"""INSERT INTO {folder.name} PARTITION (dt = '{month}') SELECT /*+ REPARTITION(1) */ id, amount, name, dt
            FROM {folder.name} WHERE dt BETWEEN '{month}0100' AND '{month}3123' SORT BY dt"""
    )
    for hour in hours_of(month):
        direct.run(f"ALTER TABLE {folder.name} DROP PARTITION (dt = '{hour}')")
        shutil.rmtree(folder / f"dt={hour}", ignore_errors=True)


def merging(directory: Path) -> None:
    spark = Spark(directory / "spark")
    spark.short_lived = False
    with running(spark), running(Seam(directory / "seam", spark.port)) as seam:
        direct, via = Client(spark.port), Client(seam.port)
        month = OWN_MONTHS[0]
        # The first round is for the JVM's compiler.
        for number, kind in enumerate(("EXTERNAL", "EXTERNAL", "")):
            own, peer = (spark.warehouse / f"{side}{number}" for side in ("own", "peer"))
            for folder in (own, peer):
                create(direct, folder, hours_of(month), f"{COLUMNS}, original_dt STRING", kind)
            via.run(f"ALTER TABLE {own.name} SET PARTITION POLICY (keep_originals = '0 days')")
            through_seam = seconds(via.run, f"ALTER TABLE {own.name} MERGE PARTITIONS FOR '{month}'")
            if direct.column(f"SHOW PARTITIONS {own.name}") != [f"dt={month}"] or (own / "_seam").exists():
                raise RuntimeError("the merge is not complete")
            by_hand = seconds(merge_by_hand, direct, peer, month)
            if number > 0:
                report(f"merging 720 hours, {kind.lower() or 'managed'}", through_seam, by_hand, "s", "by hand")
