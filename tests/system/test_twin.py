"""Through seam, a merged table answers as its never-merged twin does, in every layout."""

import functools
import re
from pathlib import Path

import pytest
from places import FULL, assert_same

from testbed.clients import beeline

COLUMNS = "id BIGINT, amt DECIMAL(10,2), name STRING, note STRING, tags ARRAY<STRING>"
HOURS = [
    *("2018010100", "2018011219", "2018011220", "2018011221", "2018013123"),
    *("2018020100", "2018022014", "2018022015", "2018022823"),
    *("2018030100", "2018031220"),
]
MONTHS = {"jan": "201801", "feb": "201802"}


def read_cases():
    for line in (Path(__file__).parent / "twin_queries.sql").read_text().splitlines():
        marks, sql = re.fullmatch(r"((?:\[\w+\] )*)(.*)", line).groups()
        if not sql.startswith("--"):
            yield set(re.findall(r"\w+", marks)), sql


CASES = list(read_cases())


def load(place, merged):
    """Three rows an hour. Only the notes of one hour are numbers."""
    # Hive takes its default partition for a string or for NULL, depending on the plan, so only Spark gets one.
    hours = ", ".join(f"'{hour}'" for hour in HOURS) + (", NULL" if place.is_spark else "")
    rows = f"""SELECT i * 3 + k AS id, (i * 3 + k) * 1.25 AS amt, concat('n', k) AS name,
                 IF(h = '2018011220', '7', 'text') AS note, array('a', concat('t', i)) AS tags, h
               FROM (SELECT posexplode(array({hours})) AS (i, h)) a
               CROSS JOIN (SELECT explode(array(0, 1, 2)) AS k) b"""
    place.create("managed", COLUMNS + (", original_dt STRING" if merged else ""), "dt STRING", name="ev")
    time = "IF(h < '201803', h, NULL), IF(h < '201803', substr(h, 1, 6), h)" if merged else "h"
    place.direct.run(f"INSERT INTO ev PARTITION (dt) SELECT id, amt, name, note, tags, {time} FROM ({rows}) r")
    place.direct.run(
        """CREATE TABLE hours STORED AS PARQUET AS
           SELECT dt, substr(dt, 1, 8) AS day, CAST(dt AS BIGINT) AS number, IF(dt LIKE '%20', 'noon', dt) AS label
           FROM (SELECT explode(array('2018011220', '2018011300', '2018022015', '2018030100')) AS dt) d"""
    )
    return place


@pytest.fixture(scope="module")
def pairs(open_place):
    """In place, the months were merged by hand. Otherwise seam has archived one, and merged one into the companion."""

    @functools.cache
    def twin(engine):
        return load(open_place(engine, serve=False), merged=False)

    @functools.cache
    def pair(engine, layout):
        place = load(open_place(engine), merged=layout == "in_place")
        place.via.run(
            f"ALTER TABLE ev SET PARTITION POLICY (column = 'dt', format = 'yyyyMMddHH', layout = '{layout}')"
        )
        if layout != "in_place":
            place.via.run("ALTER TABLE ev ARCHIVE PARTITIONS FOR '201801'")
            place.via.run("ALTER TABLE ev MERGE PARTITIONS FOR '201802'")
        return place, twin(engine)

    return lambda engine, layout="in_place": pair(engine, layout)


ON_EVERY_LAYOUT = pytest.mark.parametrize("layout", ["in_place", "companion"])


def compare(merged, twin, sql):
    expected = twin.direct.run(sql.replace("{db}", twin.database))
    found = merged.via.run(sql.replace("{db}", merged.database))
    # Spark names some columns after their expression, database included.
    found.columns = [(name.replace(merged.database, twin.database), kind) for name, kind in found.columns]
    assert_same(found, expected, ordered=bool(re.search(r"ORDER BY [^)]*$", sql)))


def sampled(queries, step):
    """`make test` runs one query in `step`, and `make test-full` runs them all."""
    return [pytest.param(sql, marks=[FULL] if i % step else []) for i, sql in enumerate(queries)]


def test_there_are_enough_cases():
    assert len({sql for _, sql in CASES}) >= 150


@pytest.mark.parametrize("sql", sampled([sql for _, sql in CASES], 8))
@ON_EVERY_LAYOUT
def test_same_as_twin_on_spark(pairs, layout, sql):
    compare(*pairs("spark", layout), sql)


@FULL
@pytest.mark.parametrize("sql", [sql for _, sql in CASES])
def test_same_as_twin_under_the_view_layout(pairs, sql):
    """The jobs are still in their grace, so the old files lie beside the new."""
    compare(*pairs("spark", "view"), sql)


@FULL
@pytest.mark.parametrize("sql", [sql for marks, sql in CASES if "spark4" not in marks])
@ON_EVERY_LAYOUT
def test_same_as_twin_on_spark_3(pairs, layout, sql):
    compare(*pairs("spark3", layout), sql)


@pytest.mark.parametrize("sql", sampled([sql for marks, sql in CASES if "spark" not in marks], 20))
@pytest.mark.parametrize("layout", ["in_place", pytest.param("companion", marks=FULL)])
def test_same_as_twin_on_hive(pairs, layout, sql):
    compare(*pairs("hive", layout), sql)


@pytest.mark.parametrize(("marks", "sql"), [case for case in CASES if case[0] & {"jan", "feb", "none"}])
def test_other_months_are_never_opened(pairs, marks, sql):
    """Their files are turned to rubbish for the while, so that opening one fails."""
    merged, _ = pairs("spark")
    folders = [merged.folder.root / "ev" / f"dt={month}" for mark, month in MONTHS.items() if mark not in marks]
    originals = {file: file.read_bytes() for folder in folders for file in folder.glob("part-*")}
    try:
        for file, content in originals.items():
            file.write_bytes(bytes(len(content)))
        merged.via.run(sql.replace("{db}", merged.database))
        if sql == "SELECT * FROM ev WHERE dt = '2018011220'":  # The method does notice an opened month.
            assert "FAILED_READ_FILE" in merged.refused("SELECT max(id) FROM ev")
    finally:
        for file, content in originals.items():
            file.write_bytes(content)


def test_beeline_gets_the_right_answer_only_through_seam(pairs):
    merged, _ = pairs("spark")
    ids = "SELECT sum(id) AS n FROM ev WHERE dt > '2018011220' AND dt < '2018022015'"
    assert merged.direct.value(ids) != sum(range(9, 21))
    run = beeline(
        merged.seam.jdbc_url(merged.database),
        ids,
        "SHOW PARTITION POLICIES",
        "SHOW PHYSICAL PARTITIONS ev",
        f"EXPLAIN REWRITE {ids}",
        "ALTER TABLE ev SET PARTITION POLICY (merge_after = '2 months') DRY RUN",
        options=("--outputformat=tsv2",),
    )
    assert run.returncode == 0, run.stderr
    assert f"n\n{sum(range(9, 21))}\n" in run.stdout
    assert f"{merged.database}.ev\tin_place" in run.stdout
    assert f"dt=201801\t{merged.database}.ev\tmerged" in run.stdout
    assert "`original_dt` AS `dt`" in run.stdout
    assert "Adopted the merged month 201802" in run.stderr  # The operation log.


@pytest.mark.parametrize("engine", ["spark", "hive"])
@pytest.mark.parametrize("sql", ["SHOW PARTITIONS ev", "SHOW PARTITIONS ev PARTITION (dt = '2018011220')"])
def test_show_partitions_lists_the_original_hours(pairs, engine, sql):
    merged, twin = pairs(engine)
    assert_same(merged.via.run(sql), twin.direct.run(sql), ordered=True)


@pytest.mark.parametrize("sql", ["DESCRIBE ev", "SHOW COLUMNS IN ev"])
def test_the_original_column_is_hidden(pairs, sql):
    merged, twin = pairs("spark")
    assert_same(merged.via.run(sql), twin.direct.run(sql), ordered=True)
    assert "UNRESOLVED_COLUMN" in merged.refused("SELECT original_dt FROM ev")


@pytest.mark.parametrize("engine", ["spark", "hive"])
def test_variables_are_substituted_before_the_rewrite(pairs, engine):
    merged, _ = pairs(engine)
    merged.via.run("SET hivevar:which=ev")
    merged.via.run("SET hivevar:hour=2018011220")
    assert sorted(merged.via.column("SELECT id FROM ${hivevar:which} WHERE dt = '${hour}'")) == [6, 7, 8]
