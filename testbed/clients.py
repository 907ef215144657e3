"""Real clients: PyHive for most things, and beeline."""

import getpass
import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyhive import hive

from testbed.engines import spark_environment, spark_home
from testbed.process import HOST, JAVA, ROOT, environment, maven_class_path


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
    def __init__(
        self, port: int, database: str = "default", user: str | None = None, host: str = HOST, **options: Any
    ) -> None:
        self.connection = hive.connect(host, port, username=user or getpass.getuser(), database=database, **options)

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


def finish(command: Sequence[str], variables: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, timeout=1800
    )


def beeline(
    url: str, *statements: str, options: tuple[str, ...] = (), version: int = 2
) -> subprocess.CompletedProcess[str]:
    """Spark's beeline, with its own driver, which is that of Hive 2.3, or with Hive 4's."""
    command = [str(spark_home() / "bin" / "beeline")]
    if version == 4:
        shell = next((spark_home() / "jars").glob("hive-beeline-*.jar"))
        jars = f"{maven_class_path('hive-jdbc')}:{maven_class_path('hive')}:{shell}"
        command = [JAVA, "-XX:TieredStopAtLevel=1", "-cp", jars, "org.apache.hive.beeline.BeeLine"]
    command += ["-u", url, *(() if "-n" in options else ("-n", getpass.getuser())), *options]
    return finish([*command, *(word for statement in statements for word in ("-e", statement))], spark_environment())


def hive_driver(options: Mapping[str, object], *statements: str) -> subprocess.CompletedProcess[str]:
    """npm's hive-driver, installed the first time. See hive-driver/query.js for the options."""
    prefix = ROOT / "build" / "hive-driver"
    path = f"{environment('security')}/bin:{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "NODE_PATH": str(prefix / "node_modules")}
    if not (prefix / "node_modules" / "hive-driver").exists():
        install = ["npm", "install", "--prefix", str(prefix), "--ignore-scripts", "hive-driver@1.0.0"]
        finish(install, variables).check_returncode()
    script = ROOT / "testbed" / "hive-driver" / "query.js"
    return finish(["node", str(script), json.dumps(options), *statements], variables)
