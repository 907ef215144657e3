"""Real clients: PyHive for most things, and beeline."""

import getpass
import subprocess
from dataclasses import dataclass
from typing import Any

from pyhive import hive

from testbed.engines import spark_environment, spark_home
from testbed.process import HOST


class SqlError(Exception):
    pass


@dataclass
class Result:
    columns: list[tuple[str, str]]
    rows: list[tuple[Any, ...]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip((name for name, _ in self.columns), row, strict=True)) for row in self.rows]

    def text(self) -> str:
        return "\n".join(" | ".join(map(str, row)) for row in self.rows)


class Client:
    def __init__(self, port: int, database: str = "default", user: str | None = None, **options: Any) -> None:
        self.connection = hive.connect(HOST, port, username=user or getpass.getuser(), database=database, **options)

    def run(self, sql: str) -> Result:
        cursor = self.connection.cursor()
        try:
            cursor.execute(sql)
            columns = [(column[0], column[1]) for column in cursor.description or []]
            result = Result(columns, cursor.fetchall() if columns else [])
        except TypeError:  # Spark 3 describes a column for DDL, and then sends none.
            if columns != [("Result", "STRING_TYPE")]:
                raise
            result = Result(columns, [])
        except hive.OperationalError as error:
            raise SqlError(error.args[0].status.errorMessage) from None
        cursor.close()
        return result

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).rows

    def column(self, sql: str) -> list[Any]:
        return [row[0] for row in self.rows(sql)]

    def value(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def close(self) -> None:
        self.connection.close()


def beeline(url: str, *statements: str, options: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
    command = [str(spark_home() / "bin" / "beeline"), "-u", url, "-n", getpass.getuser(), *options]
    return subprocess.run(
        [*command, *(word for statement in statements for word in ("-e", statement))],
        env=spark_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
