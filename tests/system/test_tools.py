"""BI tools' SQL, SQLAlchemy and dbt on an enrolled table."""

import json
import os
import re
import subprocess

import pytest
from pairs import IN_PLACE, Pair
from places import FULL

from testbed.process import HOST, environment

DAYS = ["2018-01-01", "2018-01-31", "2018-02-01", "2018-02-10", "2018-03-11"]
# Each reads February alone.
SHAPES = {
    "tableau": """SELECT `ev`.`dt` AS `dt`, SUM(`ev`.`id`) AS `sum_id_ok` FROM `{db}`.`ev` `ev`
        WHERE ((`ev`.`dt` >= CAST('2018-02-01' AS DATE)) AND (`ev`.`dt` < CAST('2018-03-01' AS DATE))) GROUP BY 1""",
    "tableau dates": """SELECT COUNT(1) AS `cnt` FROM (SELECT * FROM ev) `custom_sql_query`
        WHERE (CAST (TO_DATE(`custom_sql_query`.`dt`) AS DATE) = CAST('2018-02-10' AS DATE))
        GROUP BY 1.1000000000000001 HAVING (COUNT(1) > 0)""",
    "tableau timestamps": """SELECT * FROM ev
        WHERE CAST(`dt` AS TIMESTAMP) >= CAST('2018-02-01 00:00:00.000' AS TIMESTAMP)""",
    "power bi": """select `id`, `C1` from (select `id`, cast(`dt` as DATE) as `C1` from (select `OTBL`.`id`, `OTBL`.`dt`
        from `spark_catalog`.`{db}`.`ev` as `OTBL`) as `ITBL`) as `ITBL`
        where `C1` >= DATE '2018-02-01' and `C1` < DATE '2018-02-11' limit 1000001""",
    "superset": """SELECT dt AS dt, count(*) AS `count` FROM (SELECT * FROM {db}.ev) AS `virtual_table`
        WHERE dt >= CAST('2018-02-01' AS DATE) AND dt < CAST('2018-02-20 00:00:00.000000' AS TIMESTAMP)
        GROUP BY dt ORDER BY `count` DESC LIMIT 1000""",
    "looker": """-- Looker Query Context '{"user_id":7,"history_slug":"a'b"}'
        SELECT (DATE(ev.dt)) AS `ev.day`, COUNT(*) AS `ev.count` FROM {db}.ev AS ev
        WHERE ((CAST(ev.dt AS TIMESTAMP)) >= (TIMESTAMP '2018-02-01')
          AND (CAST(ev.dt AS TIMESTAMP)) < (TIMESTAMP '2018-02-11'))
        GROUP BY 1 ORDER BY 1 LIMIT 500""",
    "dbt": """/* {"app": "dbt", "node_id": "model.p.m"} */ with src as (select * from {db}.ev)
        select * from src where dt > '2018-01-31' /* {"app": "dbt"} */""",
    "jdbc parameters": "SELECT * FROM ev WHERE dt >= CAST('2018-02-01 00:00:00.0' AS TIMESTAMP) AND name <> 'o\\''",
}


@pytest.fixture(scope="module")
def pair(open_place):
    pair = Pair(open_place)
    pair.load(policy=f"{IN_PLACE}, format = 'yyyy-MM-dd'", hours=DAYS)
    return pair


@pytest.mark.parametrize("tool", SHAPES)
def test_each_tools_sql_is_exact_and_pruned(pair, tool):
    """January's file is turned to rubbish for the while, so that opening it fails."""
    (january,) = (pair.place.folder.root / "ev_archive").glob("dt=*/part-*")
    content = january.read_bytes()
    try:
        january.write_bytes(bytes(len(content)))
        assert pair.same(SHAPES[tool]).rows
        assert "FAILED_READ_FILE" in pair.place.refused("SELECT max(id) FROM ev")
    finally:
        january.write_bytes(content)


def test_probes(pair):
    pair.same("SELECT * FROM ev LIMIT 0", "SELECT * FROM `ev` WHERE (0=1)", "select * from ev where false limit 0")
    assert max(pair.same("SHOW PARTITIONS {db}.ev").rows) == ("dt=2018-03-11",)


def test_jdbc_escapes_prune_where_a_driver_passes_them_on(pair):
    rewritten = pair.via.value("EXPLAIN REWRITE SELECT * FROM ev WHERE dt >= { d '2018-02-01' }")
    assert "'2018-02'" in rewritten and "ev_archive" not in rewritten and rewritten.endswith("{ d '2018-02-01' }")


REFLECT = """
import json, sys, sqlalchemy
engine = sqlalchemy.create_engine(sys.argv[1])
table = sqlalchemy.Table("ev", sqlalchemy.MetaData(), autoload_with=engine)
inspector = sqlalchemy.inspect(engine)
with engine.connect() as connection:
    rows = connection.execute(sqlalchemy.select(table).where(table.c.dt > "2018-01-01").order_by(table.c.id)).all()
columns = [(column.name, str(column.type)) for column in table.columns]
print(json.dumps([columns, len(inspector.get_table_names()), inspector.get_indexes("ev"), [list(row) for row in rows]]))
"""


@FULL
def test_sqlalchemy_reflects_the_twins_table(pair):
    found, expected = (
        json.loads(subprocess.check_output([environment("dbt") / "bin/python", "-c", REFLECT, url]))
        for url in (
            f"hive://ann@{HOST}:{pair.place.seam.port}/{pair.place.database}",
            f"hive://ann@{HOST}:{pair.twin.engine.port}/{pair.twin.database}",
        )
    )
    assert found == expected and [name for name, _ in found[0]] == ["id", "name", "dt"] and len(found[3]) == 8


MODEL = """{{ config(materialized='incremental', incremental_strategy='insert_overwrite', partition_by=['dt'],
                     file_format='parquet') }}
select id, concat(name, '{{ var("mark") }}') as name, dt from {{ target.schema }}.ev
{% if is_incremental() %} where dt > (select min(dt) from {{ this }} where dt >= '2018-02-01') {% endif %}
"""


@FULL
def test_dbt_runs_an_incremental_model_from_and_into_enrolled_tables(pair, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/daily.sql").write_text(MODEL)
    (tmp_path / "models/latest.sql").write_text("select * from {{ ref('daily') }} where dt >= '2018-02-10'")
    (tmp_path / "dbt_project.yml").write_text("{name: p, profile: p, flags: {send_anonymous_usage_stats: false}}")
    outputs = {
        name: {"type": "spark", "method": "thrift", "host": HOST, "port": port, "schema": place.database}
        for name, place, port in (
            ("seam", pair.place, pair.place.seam.port),
            ("twin", pair.twin, pair.twin.engine.port),
        )
    }
    (tmp_path / "profiles.yml").write_text(json.dumps({"p": {"target": "seam", "outputs": outputs}}))

    def run(mark, *flags):
        for target in outputs:
            command = [environment("dbt") / "bin/dbt", "run", "-t", target, "--vars", f"mark: {mark}", *flags]
            done = subprocess.run(command, cwd=tmp_path, env={"PATH": os.defpath}, capture_output=True, text=True)
            assert done.returncode == 0 and re.search("PASS=2 ", done.stdout), done.stdout[-3000:]
        pair.reconnect()
        pair.check("daily")
        pair.same("SELECT * FROM latest")

    run("first")
    pair.merge("daily", f"{IN_PLACE}, format = 'yyyy-MM-dd'")
    run("second")
    assert pair.via.column("SELECT DISTINCT right(name, 5) FROM daily WHERE dt LIKE '2018-02%' ORDER BY 1") == [
        "econd",
        "first",
    ]
    assert pair.roles("daily")["dt=2018-02"] == "merged"
    run("third", "--full-refresh")
    assert "daily_archive" not in pair.place.direct.run("SHOW TABLES").text()
