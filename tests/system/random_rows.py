"""Seeded rows that crowd the edges of partitions, and seeded filters on them."""

import datetime as dt
import random
from decimal import Decimal

COLUMNS = "n INT, id BIGINT, k INT, amt DECIMAL(9, 2), s STRING, bin BINARY, d DATE, ts TIMESTAMP"
# Around the epoch, a new year, a leap day, and New York's changes of clock. In UTC.
MOMENTS = [
    dt.datetime(1970, 1, 1),
    dt.datetime(2022, 1, 1),
    dt.datetime(2020, 3, 1),
    dt.datetime(2021, 3, 14, 7),
    dt.datetime(2021, 11, 7, 6),
]
WORDS = [
    "",
    " ",
    "a",
    "ab",
    "ab ",
    "ab~",
    "ab c",
    "abc",
    "abcd",
    "ice",
    "iceberg",
    "Ice",
    "a/b=c",
    "é😀x",
    "é😀😀z",
    "~",
]
COMPARATORS = ["=", "<", "<=", ">", ">=", "<>"]


class Chance:
    def __init__(self, seed, is_spark=True):
        self.random = random.Random(seed)
        self.is_spark = is_spark
        self.choice = self.random.choice

    def moment(self):
        hours = self.choice([0, 0, 0, -1, 1, -5, -8, 16, -24, 24, 24 * 31])
        micros = self.choice([0, 0, -1, 1, 1_800_000_000])
        return self.choice(MOMENTS) + dt.timedelta(hours=hours, microseconds=micros)

    def value(self, column):
        if column in ("id", "k"):
            return str(self.choice([-21, -20, -11, -10, -1, 0, 1, 9, 10, 11, 19, 20, 95]))
        if column == "amt":
            return str(Decimal(self.choice([-1065, -1050, -1, 0, 1, 49, 50, 1049, 1050, 1065, 1100])) / 100)
        if column == "s":
            return f"'{self.choice(WORDS)}'"
        if column == "bin":
            digits = self.choice(["00", "01", "0102", "010203", "7F00", "80", "FF01FF"])
            return f"X'{digits}'" if self.is_spark else f"unhex('{digits}')"
        if column == "d":
            return f"DATE '{self.moment().date()}'"
        return f"TIMESTAMP{'_NTZ' * (column == 'ntz')} '{self.moment()}'"

    def rows(self, count, columns, first=0):
        def row(number):
            values = ["NULL" if self.random.random() < 0.08 else self.value(column) for column in columns[1:]]
            return f"({number}, {', '.join(values)})"

        return ", ".join(row(first + i) for i in range(count))

    def on_time(self, column):
        moment, comparator = self.moment(), self.choice(COMPARATORS)
        day = moment.date()
        return self.choice(
            [
                f"{column} {comparator} '{day}'",
                f"{column} {comparator} '{moment}'",
                f"{column} {comparator} DATE '{day}'",
                f"{column} {comparator} TIMESTAMP '{moment}'",
                f"{column} {comparator} TIMESTAMP '{moment}' - INTERVAL 1 DAY",
                f"to_date({column}) {comparator} '{day}'",
                f"CAST({column} AS DATE) BETWEEN DATE '{day}' AND date_add(DATE '{day}', 1)",
                f"CAST({column} AS TIMESTAMP) {comparator} '{moment}'",
                f"CAST({column} AS STRING) {comparator} '{moment}'",
                f"date_format({column}, 'yyyy-MM-dd') {comparator} '{day}'",
                f"year({column}) {comparator} {moment.year}",
            ]
        )

    def atom(self, column):
        a, b = self.value(column), self.value(column)
        comparator, no = self.choice(COMPARATORS), self.choice(["", "", "NOT "])
        choices = [
            f"{column} {comparator} {a}",
            f"{a} {comparator} {column}",
            f"{column} = {a}",
            f"{column} <=> {a}",
            f"{column} {no}BETWEEN {a} AND {b}",
            f"{column} {no}IN ({a}, {b})",
            f"{column} IS {no}NULL",
        ]
        if column in ("d", "ts", "ntz"):
            choices += [self.on_time(column) for _ in range(7)]
        if column in ("id", "k"):
            choices += [f"{column} {comparator} {a}.5", f"CAST({column} AS BIGINT) = {a}", f"{column} >= 5 + {a}"]
            choices += [f"{column} < 99999999999", *[f"{column} {comparator} '{a}'"] * self.is_spark]
        if column == "amt":
            choices += [f"{column} {comparator} 10.495", f"{column} {comparator} 11"]
        if column == "s":
            choices += [f"s {no}LIKE '{self.choice(WORDS)}{tail}'" for tail in ("%", "%", "_%", "")]
        return self.choice(choices)

    def condition(self, columns, depth=2):
        if depth == 0 or self.random.random() < 0.5:
            return self.atom(self.choice(columns))
        left, right = (self.condition(columns, depth - 1) for _ in range(2))
        return f"{self.choice(['', '', 'NOT '])}({left} {self.choice(['AND', 'OR'])} {right})"
