"""Delta and Hudi tables are the engine's own business. test_iceberg.py has the same for Iceberg."""

import pytest
from places import FULL, assert_same

from testbed.engines import Delta, Hudi


@pytest.fixture(params=[Delta, Hudi])
def engine(request, tmp_path):
    server = request.param(tmp_path)
    server.start()
    yield server
    server.stop()


@FULL
def test_their_tables_are_relayed_and_cannot_be_enrolled(open_place, engine):
    place, kind = open_place(engine), type(engine).__name__.lower()
    via = place.via
    via.run(f"ALTER TABLE {place.create('using', 'n INT', 'dt STRING')} SET PARTITION POLICY")
    options = "TBLPROPERTIES ('hoodie.embed.timeline.server' = 'false')" * (kind == "hudi")
    via.run(f"CREATE TABLE own (n INT, dt STRING) USING {kind} PARTITIONED BY (dt) {options}")
    via.run("INSERT INTO own VALUES (1, '2018010100'), (2, '2018010200')")
    assert_same(via.run("SELECT * FROM own"), place.direct.run("SELECT * FROM own"))
    assert "own table format" in place.refused("ALTER TABLE own SET PARTITION POLICY")

    drop = "ALTER TABLE own DROP PARTITION (dt = '2018010100')"
    assert "own table format" in place.refused(f"{drop} WITH DATA")
    for sql in ["ALTER TABLE own ADD PARTITION FIELD bucket(2, n)", *[drop] * (kind == "delta")]:
        assert place.refused(sql).split("\n")[0] == place.refused(sql, place.direct).split("\n")[0]
    if kind == "hudi":
        via.run(drop)
    assert sorted(via.column("SELECT n FROM own")) == ([2] if kind == "hudi" else [1, 2])
