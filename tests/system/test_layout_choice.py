"""seam chooses no layout by itself, and one statement takes a merged table from any layout to any other."""

import json
import sqlite3

import pytest
from places import FULL, VIEW
from twins import Twins

from testbed.process import wait_until

MERGE = "MERGE PARTITIONS FOR '201801'"
QUICK = '[scheduler]\ninterval = "1 second"\nfirst_retry = "1 second"'


@pytest.fixture(scope="module")
def place(open_place, shared_tap):
    opened = open_place(config=QUICK, engine_port=shared_tap.port, serve=False)
    restart(opened, None)
    return opened


def restart(place, default_layout):
    place.seam.default_layout = default_layout
    place.start_seam()


def policy_of(twins):
    policies = twins.place.via.run("SHOW PARTITION POLICIES").records()
    return next(policy for policy in policies if policy["table"].endswith(f".{twins.table}"))


def merged(place, policy, **shape):
    twins = Twins(place, policy, **shape)
    twins.may_be_view = True
    twins.alter(MERGE)
    return twins


def test_rows_stay_in_their_hours_until_a_layout_is_stated(place):
    twins = Twins(place, "drop_after = '100 years'")
    t = twins.table
    before = place.folder.walk(t)
    for clause in (
        MERGE,
        f"{MERGE} DRY RUN",
        "ARCHIVE PARTITIONS BEFORE '201803'",
        "SET PARTITION POLICY (merge_after = '1 month')",
    ):
        message = place.refused(f"ALTER TABLE {t} {clause}")
        for layout in ("view", "companion", "in_place"):
            assert f"ALTER TABLE {place.database}.{t} SET PARTITION POLICY (layout = '{layout}')" in message
    assert place.folder.walk(t) == before
    assert (policy_of(twins)["layout"], policy_of(twins)["health"]) == ("none", "ok")


def test_advice_recommends_the_view(place):
    twins = Twins(place, enrol=False)
    advice = next(
        row
        for row in place.via.run(f"SHOW PARTITION ADVICE IN {place.database}").records()
        if row["table"].endswith(f".{twins.table}")
    )
    assert "layout = 'view'" in advice["statement"]


@FULL
def test_a_table_that_an_earlier_release_merged_waits_for_default_layout(place):
    twins = merged(place, "layout = 'companion'")
    t = twins.table
    place.seam.stop()
    with sqlite3.connect(place.seam.directory / "state" / "catalog.db") as catalog:
        where = f"WHERE collection = 'layouts' AND key = '{place.database}.{t}'"
        record = json.loads(catalog.execute(f"SELECT value FROM records {where}").fetchone()[0])
        record |= {"format": 3, "policy": {"layout": "companion", "merge_after": "1 month"}}
        catalog.execute(f"UPDATE records SET value = ? {where}", [json.dumps(record)])

    for default_layout, words in ((None, "no layout is stated"), ("view", "the scheduler never")):
        restart(place, default_layout)
        assert words in place.seam.log().rpartition(f"{place.database}.{t}: no further month")[2]
        policy = policy_of(twins)
        assert (policy["layout"], policy["health"], policy["merged_months"]) == ("companion", "behind", 1)
        assert words in policy["problem"]
        place.via.run(f"INSERT INTO {t} PARTITION (dt = '2018010905') (id) VALUES (70)")
        place.direct.run(f"INSERT INTO {twins.twin} PARTITION (dt = '2018010905') (id) VALUES (70)")
        twins.check()
        assert twins.stored == t and policy_of(twins)["merged_months"] == 1

    restart(place, "companion")
    wait_until(lambda: policy_of(twins)["merged_months"] == 3, "the scheduler to merge")
    twins.check()
    twins.alter("SET PARTITION POLICY (schedule = 'paused')")
    restart(place, None)


@FULL
@pytest.mark.parametrize("layout", ["view", "in_place"])
def test_default_layout_takes_effect_with_the_first_merge(place, layout):
    restart(place, layout)
    twins = Twins(place, "reader_grace = '0 seconds'")
    twins.may_be_view = True
    twins.alter("MERGE PARTITIONS FOR '201712'")
    assert twins.stored == twins.table
    twins.alter(MERGE)
    restart(place, None)
    assert (policy_of(twins)["layout"], policy_of(twins)["problem"]) == (layout, None)
    twins.check()


@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        ("companion", "using"),
        pytest.param("in_place", "managed", marks=FULL),
        pytest.param("companion", "external", marks=FULL),
    ],
)
def test_one_statement_converts_a_merged_table_either_way(place, layout, kind):
    twins = merged(place, f"layout = '{layout}'", kind=kind)
    t = twins.table

    def files():
        return [path for table in (t, f"{t}_merged") for path in place.data_files(table)]

    before, tables = files(), place.direct.rows("SHOW TABLES")
    said = twins.alter(f"SET PARTITION POLICY ({VIEW}) DRY RUN").text()
    assert (
        all(words in said for words in (f"{t}_live", "saveAsTable", "Kafka Connect", "hive-views"))
        and twins.stored == t
    )
    twins.alter(f"SET PARTITION POLICY ({VIEW})")
    assert twins.stored == f"{t}_live"
    twins.check("dt > '2018010900'")
    assert place.outside(f"SELECT count(*) FROM {t}_all").rows == [(12,)]
    twins.alter(f"SET PARTITION POLICY (layout = '{layout}')")
    twins.check()
    assert (files(), place.direct.rows("SHOW TABLES")) == (before, tables)


@FULL
def test_the_view_is_refused_where_it_cannot_be_had(place):
    twins = Twins(place, VIEW)
    place.direct.run(f"CREATE TABLE {twins.table}_live (id INT)")
    assert "Set live_table" in place.refused(f"ALTER TABLE {twins.table} {MERGE}")
    twins.alter(f"SET PARTITION POLICY (live_table = '{twins.table}_hours')")
    twins.alter(MERGE)
    assert place.outside(f"SELECT count(*) FROM {twins.table}").rows == [(12,)]
    assert place.outside(f"SELECT count(*) FROM {twins.table}_hours").rows == [(6,)]

    lost = place.create("managed", "id INT", "dt STRING")
    place.direct.run(f"INSERT INTO {lost} VALUES (1, '201801')")
    assert "its hours are lost" in place.refused(f"ALTER TABLE {lost} SET PARTITION POLICY (layout = 'view')")
    assert "layout = in_place" in place.via.value(f"ALTER TABLE {lost} SET PARTITION POLICY")


def check_is_right_or_fails(twins):
    place = twins.place
    if place.direct.rows(f"SHOW VIEWS LIKE '{twins.table}'"):
        twins.check_outside()
    elif twins.stored != twins.table:
        assert "TABLE_OR_VIEW_NOT_FOUND" in place.refused(f"SELECT * FROM {twins.table}", place.direct)


def check_converted(twins, layout):
    place = twins.place
    twins.check(view=False)
    place.await_jobs(twins.table)
    assert policy_of(twins)["layout"] == layout
    twins.write("2018060100", 80)
    twins.check()
    assert place.folder.exists(f"{twins.table}/dt=2018060100")


@FULL
@pytest.mark.parametrize("step", ["run", "renamed"])
def test_a_conversion_survives_a_kill(place, step):
    twins = merged(place, "layout = 'companion'", kind="using")
    for layout in ("view", "companion"):
        place.crash_during(f"ALTER TABLE {twins.table} SET PARTITION POLICY (layout = '{layout}')", f"layout:{step}")
        check_is_right_or_fails(twins)
        place.start_seam()
        check_converted(twins, layout)


@FULL
@pytest.mark.parametrize(
    ("forth", "back"), [("xxxxxxxx", "DROP VIEW"), ("RENAME TO", "RENAME TO"), ("CREATE VIEW", "_live'")]
)
def test_a_conversion_survives_a_lost_reply(place, tap, forth, back):
    twins = merged(place, "layout = 'companion'", kind="using")
    for layout, words in (("view", forth), ("companion", back)):
        tap.lose_reply(words)
        convert = f"ALTER TABLE {twins.table} SET PARTITION POLICY (layout = '{layout}')"
        assert "will finish or undo" in place.refused(convert)
        check_converted(twins, layout)


@FULL
def test_a_table_whose_view_cannot_be_made_keeps_its_name(place, tap):
    twins = merged(place, "layout = 'companion'")
    create = f"CREATE VIEW `{place.database}`.`{twins.table}` "
    tap.on_statement = lambda sql: "SELECT raise_error('no right to make views')" if sql.startswith(create) else None
    assert "no right to make views" in place.refused(
        f"ALTER TABLE {twins.table} SET PARTITION POLICY (layout = 'view')"
    )
    check_converted(twins, "companion")
    assert policy_of(twins)["health"] == "behind"


@pytest.mark.parametrize("policy", [pytest.param(VIEW, marks=FULL), "layout = 'companion', reader_grace = '0 seconds'"])
def test_keep_view_leaves_a_table_that_is_right_without_seam(place, policy):
    twins = merged(place, policy)
    t = twins.table
    before = place.data_files(f"{t}_merged")
    assert "KEEP VIEW" in place.refused(f"ALTER TABLE {t} UNSET PARTITION POLICY")
    assert f"{t}_live" in twins.alter("UNSET PARTITION POLICY KEEP VIEW DRY RUN").text()
    twins.alter("UNSET PARTITION POLICY KEEP VIEW")
    assert f".{t} " not in place.via.run("SHOW PARTITION POLICIES").text()
    assert sorted(row[1] for row in place.direct.rows(f"SHOW TABLES LIKE '{t}_*'")) == [
        f"{t}_all",
        f"{t}_live",
        f"{t}_merged",
    ]
    for table in (f"{t}_live", twins.twin):
        place.via.run(f"INSERT INTO {table} PARTITION (dt = '2018060100') (id) VALUES (80)")
    twins.check_outside("dt > '2018010900'")
    assert place.via.value(f"SELECT count(*) FROM {t}") == 13 and place.data_files(f"{t}_merged") == before

    twins.alter("SET PARTITION POLICY")
    twins.check()
    twins.alter("UNSET PARTITION POLICY RESTORE")
    assert place.partitions(t) == place.partitions(twins.twin)
    assert [row[1] for row in place.direct.rows(f"SHOW TABLES LIKE '{t}_*'")] == [f"{t}_merged"]


@FULL
def test_keep_view_waits_for_contested_hours(place):
    twins = merged(place, VIEW)
    twins.write("2018010905", 70)
    assert "LATE WRITES" in place.refused(f"ALTER TABLE {twins.table} UNSET PARTITION POLICY KEEP VIEW")
    twins.alter("MERGE PARTITIONS FOR '2018010905' LATE WRITES APPEND")
    twins.alter("UNSET PARTITION POLICY KEEP VIEW")
    twins.check_outside()
