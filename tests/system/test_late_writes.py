"""Writers that bypass seam make a merged hour again. Under the default policy, its rows never double."""

import shutil

import pytest
from places import FULL, LAYOUTS
from twins import Twins

from testbed.clients import Client

HOUR = "2018010905"
MERGE = "MERGE PARTITIONS FOR '201801'"


@pytest.fixture(scope="module")
def place(open_place):
    return open_place()


def merged(place, policy="", **shape):
    twins = Twins(place, policy, **shape)
    twins.alter(MERGE)
    return twins


@pytest.mark.parametrize("policy", [*(pytest.param(each, marks=FULL) for each in LAYOUTS[:-1]), LAYOUTS[-1]])
def test_a_rerun_is_refused_until_it_is_settled(place, policy):
    twins = merged(place, policy)
    t = twins.table
    for rerun in (70, 71):
        twins.write(HOUR, rerun, "OVERWRITE")
        message = place.refused(f"SELECT * FROM {t} WHERE dt < '2018011000'")
        assert f"MERGE PARTITIONS FOR '{HOUR}' LATE WRITES REPLACE" in message and "differ" in message
        assert place.via.value(f"SELECT count(*) FROM {t} WHERE dt > '2018011000'") == 8
        outsider = Client(place.engine.port, place.database)
        assert rerun not in outsider.column(f"SELECT id FROM {t}_all")
        outsider.close()
        assert "contested" in place.refused(f"ALTER TABLE {t} {MERGE}")
        twins.alter(f"MERGE PARTITIONS FOR '{HOUR[:8]}' LATE WRITES REPLACE")
        twins.check()


@FULL
def test_the_refusal_tells_a_repeat_from_new_rows(place):
    twins = merged(place)
    t = twins.table
    place.direct.run(f"INSERT INTO {t} SELECT * FROM {twins.twin} WHERE dt = '{HOUR}'")
    assert "repeat the merged ones" in place.refused(f"SELECT count(*) FROM {t}")
    twins.alter(f"MERGE PARTITIONS FOR '{HOUR}' LATE WRITES REPLACE")
    twins.write(HOUR, 70)
    twins.alter(f"MERGE PARTITIONS FOR '{HOUR}' LATE WRITES APPEND DRY RUN")
    assert "contested" in place.refused(f"INSERT INTO {t} PARTITION (dt = '{HOUR}') (id) VALUES (1)")
    twins.alter("MERGE PARTITIONS FOR '201801' LATE WRITES APPEND")
    twins.check()


@FULL
def test_an_empty_rerun_is_noticed(place):
    twins = merged(place)
    twins.on_both(f"INSERT OVERWRITE {{}} PARTITION (dt = '{HOUR}') (id) SELECT 1 WHERE false")
    assert "contested" in place.refused(f"SELECT * FROM {twins.table} WHERE id = 2")
    twins.alter(f"MERGE PARTITIONS FOR '{HOUR}' LATE WRITES REPLACE")
    twins.check()


@FULL
def test_an_overwrite_and_a_drop_through_seam_settle_the_hour(place):
    twins = merged(place)
    twins.write(HOUR, 70)
    twins.write("2018010100", 71)
    for client, table in ((place.via, twins.table), (place.direct, twins.twin)):
        client.run(f"INSERT OVERWRITE {table} PARTITION (dt = '{HOUR}') (id) VALUES (72)")
        client.run(f"ALTER TABLE {table} DROP PARTITION (dt = '2018010100')")
    twins.check()


@FULL
def test_an_hour_that_the_month_never_had_just_shows(place):
    twins = merged(place)
    twins.write("2018010906", 70)
    twins.check(view=False)
    twins.alter("APPLY PARTITION POLICY")
    twins.check()


@FULL
def test_a_file_that_a_writer_puts_there_by_path_is_found(place):
    twins = merged(place, kind="external")
    source, target = (place.folder.root / table / f"dt={HOUR}" for table in (twins.twin, twins.table))
    shutil.copytree(source, target, dirs_exist_ok=True)
    twins.alter("APPLY PARTITION POLICY")
    assert "contested" in place.refused(f"SELECT * FROM {twins.table}")


@FULL
@pytest.mark.parametrize(
    ("sql", "word"),
    [("TRUNCATE TABLE {}", "truncated"), ("INSERT OVERWRITE {} (id, dt) VALUES (1, '2018050100')", "overwritten")],
)
def test_emptying_the_table_at_the_engine_is_noticed(place, sql, word):
    twins = merged(place, kind="using")
    twins.on_both(sql)
    assert word in place.refused(f"SELECT * FROM {twins.table}")
    place.via.run(sql.format(twins.table))
    twins.check()
