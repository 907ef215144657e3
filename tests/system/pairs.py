"""Two databases with the same statements run in both: one through seam, where `ev` is enrolled, and one straight."""

import re

from places import assert_same

from testbed.clients import Client, SqlError

HOURS = ["2018010100", "2018010905", "2018013123", "2018020100", "2018021007", "2018031107"]
IN_PLACE = "layout = 'in_place'"


def error_class(message):
    """Spark's SQL state for an error, or Hive's number."""
    found = re.search(r"SQLSTATE: \w+|Error \d+", message)
    return found and found[0]


class Pair:
    def __init__(self, open_place, engine="spark", config="", admin=False):
        self.place = open_place(engine, config=config, admin=admin)
        self.twin = open_place(engine, serve=False)
        self.via, self.plain = self.place.via, self.twin.direct
        self.under_view = set()

    def reconnect(self):
        for client in (self.place.via, self.plain):
            client.close()
        self.place.via = self.via = Client(self.place.seam.port, self.place.database)
        self.twin.direct = self.plain = Client(self.twin.engine.port, self.twin.database)

    def load(self, name="ev", policy="", kind="managed", stored="PARQUET", regions=False, hours=HOURS):
        """Two rows an hour. January is archived, February merged, and March as it was."""
        listed = ", ".join(f"'{hour}'" for hour in hours)
        for place in (self.place, self.twin):
            place.create(kind, "id INT, name STRING", "dt STRING" + (", region STRING" * regions), stored, name)
            place.direct.run(
                f"""INSERT INTO {name} PARTITION (dt{", region" * regions})
                    SELECT i * 2 + k, concat('n', k), h{", IF(k = 0, 'eu', 'us')" * regions}
                    FROM (SELECT posexplode(array({listed})) AS (i, h)) a
                    CROSS JOIN (SELECT explode(array(0, 1)) AS k) b"""
            )
        if policy is not None:
            self.merge(name, policy)
        return name

    def merge(self, name, policy=""):
        if "'view'" in policy:
            self.under_view.add(name)
        self.via.run(f"ALTER TABLE {name} SET PARTITION POLICY ({policy})")
        self.via.run(f"ALTER TABLE {name} ARCHIVE PARTITIONS FOR '201801'")
        self.via.run(f"ALTER TABLE {name} MERGE PARTITIONS FOR '201802'")

    def behind_its_back(self, sql):
        self.place.direct.run(sql.replace("{db}", self.place.database))
        self.plain.run(sql.replace("{db}", self.twin.database))

    def outcomes(self, sql):
        for client, place in ((self.via, self.place), (self.plain, self.twin)):
            try:
                result = client.run(sql.replace("{db}", place.database))
            except SqlError as error:
                yield str(error).replace(place.database, "{db}")
                continue
            result.columns = [(name.replace(place.database, "{db}"), kind) for name, kind in result.columns]
            result.rows = [
                tuple(cell.replace(place.database, "{db}") if isinstance(cell, str) else cell for cell in row)
                for row in result.rows
            ]
            yield result

    def same(self, *statements):
        """Each succeeds on both sides, with the same result. Returns the last."""
        for sql in statements:
            found, expected = self.outcomes(sql)
            assert not isinstance(expected, str), f"{sql}\nfails on the twin: {expected[:1500]}"
            assert not isinstance(found, str), f"{sql}\nfails through seam: {found[:1500]}"
            try:
                assert_same(found, expected)
            except AssertionError as difference:
                raise AssertionError(f"{sql}\n{found}\n{expected}") from difference
        return found

    def both_fail(self, sql):
        found, expected = self.outcomes(sql)
        assert isinstance(expected, str) and isinstance(found, str), f"{sql}\n{found}\n{expected}"
        assert not found.startswith("seam:") and error_class(found) == error_class(expected), (found, expected)
        return found, expected

    def check(self, name="ev"):
        self.same(f"SELECT * FROM {name}", f"SHOW PARTITIONS {name}")
        if name in self.under_view:
            assert_same(self.place.outside(f"SELECT * FROM {name}"), self.plain.run(f"SELECT * FROM {name}"))

    def roles(self, name="ev"):
        rows = self.via.run(f"SHOW PHYSICAL PARTITIONS {name}").records()
        return {row["partition"]: row["role"] for row in rows}

    def verify(self, name="ev"):
        return self.via.run(f"ALTER TABLE {name} VERIFY PARTITIONS")
