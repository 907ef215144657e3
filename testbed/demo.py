"""`make demo`: a tour through real beeline, seam and a real Spark Thrift Server."""

import argparse
import contextlib
import re
import signal
import sys
import tempfile
import textwrap
from pathlib import Path

from testbed import demo_files
from testbed.clients import Client, beeline
from testbed.engines import Spark
from testbed.process import HOST
from testbed.proxy import Seam

QUERY = "SELECT count(*) AS n FROM {} WHERE dt > '2018011220' AND dt < '2018022015'"
VIEW = "layout = 'view', reader_grace = '1 second'"
# Every sixth hour of January to March 2018, 500 rows each.
ROWS = """SELECT id, id % 97 AS amt, date_format(timestampadd(HOUR, id div 500 * 6, '2018-01-01'), 'yyyyMMddHH') AS h
          FROM range(180000)"""


def say(text: str) -> None:
    print(f"\n== {text}", flush=True)


def show(url: str, *statements: str) -> str:
    """Runs the statements in beeline, and returns the tables that it printed."""
    print(*(f"beeline> {sql}" for sql in statements), sep="\n", flush=True)
    run = beeline(url, *statements, options=("--maxWidth=400",))
    if run.returncode != 0:
        sys.exit(run.stdout + run.stderr)
    tables = re.findall(r"(?:^\||\+-).*", run.stdout, re.MULTILINE)
    times = re.findall(r"rows? selected \((.*?)\)", run.stderr)
    print(*tables, f"({', '.join(times)})", sep="\n", flush=True)
    return "\n".join(tables)


def load(engine: Client) -> None:
    create = "CREATE TABLE {} (id BIGINT, amt BIGINT{}) PARTITIONED BY (dt STRING) STORED AS PARQUET"
    engine.run(create.format("hourly", ""))
    engine.run(f"INSERT INTO hourly {ROWS}")
    engine.run(create.format("merged", ", original_dt STRING"))
    engine.run(f"INSERT INTO merged SELECT id, amt, h, IF(h < '201803', substr(h, 1, 6), h) FROM ({ROWS})")


def describe(spark: Spark, via: Client) -> None:
    partitions = len(via.rows("SHOW PHYSICAL PARTITIONS hourly"))
    files = len(list(spark.warehouse.glob("hourly*/dt=*/part-*")))
    print(f"hourly is stored as {partitions} partitions and {files} files", flush=True)


def tour(spark: Spark, seam: Seam) -> None:
    direct = f"jdbc:hive2://{HOST}:{spark.port}/default"
    via = Client(seam.port)
    say("Loading two tables with the same rows: `hourly`, and `merged`, whose January and February were merged by hand")
    load(Client(spark.port))

    say("1. Never merged: the right answer")
    right = show(direct, QUERY.format("hourly"))
    say("2. Merged, without seam: silently wrong")
    wrong = show(direct, QUERY.format("merged"))
    say("3. Merged, through seam: right")
    enrol = "ALTER TABLE merged SET PARTITION POLICY (column = 'dt', format = 'yyyyMMddHH')"
    print(f"> {enrol}", flush=True)
    for line in via.column(enrol):
        print(textwrap.fill(line, 120, initial_indent="  ", subsequent_indent="    "))
    answers = [show(seam.jdbc_url(), QUERY.format("merged"))]

    say("4. seam merges `hourly` itself, while it can be read")
    via.run(f"ALTER TABLE hourly SET PARTITION POLICY ({VIEW})")
    describe(spark, via)
    answers.append(show(seam.jdbc_url(), QUERY.format("hourly")))
    show(seam.jdbc_url(), "ALTER TABLE hourly MERGE PARTITIONS BEFORE '201803'")
    describe(spark, via)
    answers.append(show(seam.jdbc_url(), QUERY.format("hourly")))

    say("5. Without seam, as Trino or a Spark job would read it: right too, because `hourly` is now a view there")
    answers.append(show(direct, QUERY.format("hourly")))

    say("6. The statement decides whether a dropped partition's files go")
    show(seam.jdbc_url(), "ALTER TABLE hourly DROP PARTITION (dt > '2018033106') WITH DATA")
    describe(spark, via)
    say("7. Hidden partitioning on a plain Parquet table: filter on the timestamp, and never name a partition")
    day = show(
        seam.jdbc_url(),
        "CREATE TABLE clicks (id BIGINT, udt TIMESTAMP) USING parquet PARTITIONED BY (days(udt))",
        "INSERT INTO clicks SELECT id, timestamp_seconds(1640822400 + id * 3600) FROM range(48)",
        "ALTER TABLE clicks REPLACE PARTITION FIELD days(udt) WITH hours(udt)",
        "INSERT INTO clicks VALUES (48, TIMESTAMP '2021-12-31 23:30:00')",
        "SHOW PHYSICAL PARTITIONS clicks",
        "SELECT count(*) AS n FROM clicks WHERE to_date(udt) = '2021-12-31'",
    )
    if wrong == right or set(answers) != {right} or "| 25 " not in day:
        sys.exit("The answers are not what the tour says.")


def tour_of_foreign_files(spark: Spark, seam: Seam, root: Path) -> None:
    say(
        "8. Files that other tools wrote: pyarrow's Parquet, gzipped CSV with a file in progress, JSON with a new field"
    )
    unprovable = demo_files.create_tables(Client(spark.port), root)
    via = Client(seam.port)
    for table in demo_files.FORMATS:
        via.run(f"ALTER TABLE {table} SET PARTITION POLICY ({VIEW}, keep_originals = '0 days')")
        merge = f"ALTER TABLE {table} MERGE PARTITIONS FOR '201904'"
        print(f"> {merge}", flush=True)
        (job,) = via.run(merge).records()
        merged = f"{job['partitions_before']} of {len(demo_files.HOURS)} hours became {job['files_after']} file(s)"
        print(textwrap.fill(f"{merged}: {job['outcome']}", 120, initial_indent="  ", subsequent_indent="    "))

    def query(suffix: str) -> str:
        select = "SELECT '{0}' AS t, count(*) AS n, sum(id) AS ids FROM {0}{1} WHERE dt > '2019041208'"
        return " UNION ALL ".join(select.format(table, suffix) for table in demo_files.FORMATS)

    say("9. Their never-merged twins, straight at the engine; then the merged tables, through seam")
    expected = show(f"jdbc:hive2://{HOST}:{spark.port}/default", query("_twin"))
    if show(seam.jdbc_url(), query("")) != expected or not all(file.exists() for file in unprovable):
        sys.exit("The answers or the files are not what the tour says.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exit", action="store_true", help="stop after the tour")
    stop_after_tour = parser.parse_args().exit
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seam-demo-")))
        say("Starting a Spark Thrift Server, and seam in front of it")
        spark = Spark(directory / "spark")
        seam = Seam(directory / "seam", spark.port).open_admin_ports()
        seam.default_layout = None
        for server in (spark, seam):
            stack.callback(server.stop)
            server.start()
        tour(spark, seam)
        tour_of_foreign_files(spark, seam, directory / "landing")
        say(f"seam's JDBC URL is {seam.jdbc_url()}, and its console is at {seam.console_link()}")
        if not stop_after_tour:
            print(f"Try: build/bin/seam admin --grpc {seam.grpc} timeline default.hourly")
            print(f"Or: tools/with-testbed python -m testbed.shell {seam.jdbc_url()}\nCtrl-C stops.", flush=True)
            signal.pause()


if __name__ == "__main__":
    main()
