"""Seeded queries, writes and jobs on one table, each compared with the table's never-merged twin."""

import contextlib
import itertools
import random

from pairs import IN_PLACE
from places import VIEW

from testbed.clients import SqlError

MONTHS = ["201801", "201802", "201803"]
HOURS = [month + rest for month in MONTHS for rest in ("0100", "1507", "2823")]
# Policy, kind of table, format, and whether a region follows the hour.
SHAPES = [
    (IN_PLACE, "managed", "PARQUET", False),
    ("layout = 'companion'", "using", "PARQUET", True),
    ("late_writes = 'replace'", "managed", "ORC", False),
    (f"{IN_PLACE}, keep_originals = '0 days'", "using", "ORC", False),
    (f"{IN_PLACE}, late_writes = 'append'", "managed", "PARQUET", True),
    (VIEW, "using", "PARQUET", True),
    (f"{VIEW}, late_writes = 'replace'", "managed", "ORC", False),
]


class Episode:
    def __init__(self, pair, seed):
        self.pair = pair
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.policy, self.kind, stored, self.regions = SHAPES[seed % len(SHAPES)]
        self.table = pair.load(f"ev{seed}", self.policy, self.kind, stored, self.regions, HOURS[:-1])
        self.ids = itertools.count(100)
        self.story = []
        pair.same(
            f"CREATE VIEW {self.table}_view AS SELECT * FROM {self.table} WHERE id % 5 <> 0",
            f"""CREATE TABLE {self.table}_days USING parquet AS SELECT h AS dt, substr(h, 1, 8) AS day
                FROM (SELECT explode(array{(*HOURS[::2], "2019010100")}) AS h)""",
        )

    def run(self, steps, writes, jobs):
        """`writes` and `jobs` are their shares of the steps."""
        for _ in range(steps):
            (step,) = self.random.choices([self.read, self.write, self.job], [1 - writes - jobs, writes, jobs])
            try:
                step()
                if step != self.read and self.table in self.pair.under_view:
                    self.pair.check(self.table)
            except (AssertionError, SqlError) as difference:
                raise AssertionError("after these changes:\n" + ";\n".join(self.story)) from difference
        self.pair.check(self.table)
        self.pair.verify(self.table)

    def bound(self):
        hour = self.pick(HOURS)
        return self.pick([hour, hour, str(int(hour) + self.pick([-1, 1])), hour[:6], hour[:8], "2018"])

    def comparison(self, dt):
        hour, other, operator = self.pick(HOURS), self.pick(HOURS), self.pick(["=", "<>", "<", "<=", ">", ">="])
        negated = self.pick(["", "", "NOT "])
        return self.pick(
            [
                f"{dt} {operator} '{self.bound()}'",
                f"'{self.bound()}' {operator} {dt}",
                f"{dt} {operator} {hour}",
                f"{dt} {negated}BETWEEN '{self.bound()}' AND '{self.bound()}'",
                f"{dt} {negated}IN ('{hour}', '{other}', '{self.bound()}')",
                f"{dt} {negated}LIKE '{self.bound()}%'",
                f"{dt} LIKE '%{hour[-2:]}'",
                f"substr({dt}, 1, 8) {operator} '{hour[:8]}'",
                f"substr({dt}, 9, 2) {operator} '{hour[8:]}'",
                f"CAST({dt} AS BIGINT) div 10000 {operator} {hour[:6]}",
                f"try_to_timestamp({dt}, 'yyyyMMddHH') {operator} DATE '{hour[:4]}-{hour[4:6]}-{hour[6:8]}'",
                f"{dt} {operator} date_format(DATE '2018-01-15' + {self.random.randrange(60)}, 'yyyyMMddHH')",
                f"{dt} IS {negated}NULL",
                f"coalesce({dt}, '0') {operator} '{hour}'",
            ]
        )

    def condition(self, of="", depth=2):
        choice = self.random.random()
        if depth == 0 or choice < 0.5:
            return self.comparison(f"{of}dt") if choice > 0.08 else f"{of}id % 3 = 1"
        if choice < 0.6:
            return f"NOT ({self.condition(of, depth - 1)})"
        return f"({self.condition(of, depth - 1)} {self.pick(['AND', 'OR'])} {self.condition(of, depth - 1)})"

    def read(self):
        t = self.pick([self.table] * 5 + [f"{self.table}_view"])
        days, c = f"{self.table}_days", self.condition
        join = self.pick(["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
        among = self.pick(["IN", "NOT IN"])
        shapes = [
            *[f"SELECT * FROM {t} WHERE {c()}"] * 14,
            *[f"SELECT * FROM (SELECT dt, id + 1 AS id FROM {t} WHERE {c()}) s WHERE {c()}"] * 3,
            f"SELECT dt, count(*), sum(id) FROM {t} WHERE {c()} GROUP BY dt HAVING {self.comparison('dt')}",
            f"SELECT id, day FROM {t} e {join} {days} d ON e.dt = d.dt AND {c('e.')} WHERE {self.comparison('d.dt')}",
            f"SELECT id, dt FROM {days} {join} {t} USING (dt) WHERE {c()}",
            f"SELECT id FROM {t} WHERE dt {among} (SELECT dt FROM {days} WHERE {self.comparison('dt')})",
            f"WITH w AS (SELECT * FROM {t}) SELECT id FROM w WHERE {c()} UNION ALL SELECT id FROM w WHERE {c()}",
            f"SELECT * FROM (SELECT id, dt, rank() OVER (ORDER BY dt) AS r FROM {t}) s WHERE {c()}",
            f"FROM {t} |> WHERE {c()} |> SELECT dt, name",
            f"SHOW PARTITIONS {self.table}",
        ]
        self.pair.same(self.pick(shapes))

    def rows(self, *more):
        def row():
            return f"({', '.join([str(next(self.ids)), repr('new'), *(repr(self.pick(values)) for values in more)])})"

        return "VALUES " + ", ".join(row() for _ in range(self.pick([1, 3])))

    def write(self):
        t, hour, how = self.table, self.pick(HOURS), self.pick(["INTO", "OVERWRITE", "OVERWRITE"])
        regions = [["eu", "us"]] * self.regions
        spec = f"dt = '{hour}'" + f", region = '{self.pick(['eu', 'us'])}'" * self.regions
        keys = "dt" + ", region" * self.regions
        present = self.pair.plain.column(f"SHOW PARTITIONS {t}")
        changes = [
            *[f"INSERT {how} {t} PARTITION ({spec}) {self.rows()}"] * 3,
            *[f"INSERT {how} {t} PARTITION ({keys}) {self.rows(HOURS, *regions)}"] * 2,
            f"INSERT {how} {t} PARTITION (dt = '{hour}'{', region' * self.regions}) {self.rows(*regions)}",
            f"INSERT INTO {t} SELECT * FROM {t} WHERE dt = '{hour}' AND id % 4 = 0",
            f"ALTER TABLE {t} ADD IF NOT EXISTS PARTITION ({spec})",
            f"SET spark.sql.sources.partitionOverwriteMode={self.pick(['dynamic', 'dynamic', 'static'])}",
            "drop",
            *[f"TRUNCATE TABLE {t} PARTITION (dt = '{hour}')"] * any(hour in name for name in present),
        ]
        sql = self.pick(changes)
        if sql != "drop":
            self.story.append(sql)
            self.pair.same(sql)
            return
        first, last = sorted([hour, self.pick([hour, str(int(hour) + 1500)])])
        self.story.append(f"ALTER TABLE {t} DROP IF EXISTS PARTITION (dt >= '{first}', dt <= '{last}') WITH DATA")
        self.pair.via.run(self.story[-1])
        for each in (each for each in HOURS if first <= each <= last):
            self.pair.plain.run(f"ALTER TABLE {t} DROP IF EXISTS PARTITION (dt = '{each}')")

    def job(self):
        verb = self.pick(["MERGE", "MERGE", "MERGE", "MERGE", "ARCHIVE", "SPLIT", "RESTORE", "PURGE"])
        self.story.append(f"ALTER TABLE {self.table} {verb} PARTITIONS FOR '{self.pick(MONTHS)}'")
        # RESTORE declines a month that has been written since. The table must stay exact either way.
        with contextlib.suppress(SqlError) if verb == "RESTORE" else contextlib.nullcontext():
            self.pair.via.run(self.story[-1])
        self.pair.same(f"SELECT * FROM {self.table}")
