"""A PostgreSQL server, for the catalog that replicas share."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from testbed.process import HOST, Server, environment

PASSWORD = "catalog-secret"


class Postgres(Server):
    def __init__(self, directory: Path) -> None:
        super().__init__("postgres", directory)
        self.numbers = itertools.count()
        # PostgreSQL refuses to run as root, and nobody else may enter pytest's folders.
        self.data = Path(tempfile.mkdtemp(prefix="seam-postgres-"))
        self.as_owner = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.getuid() == 0 else []
        # Nor root's home, where environments lie.
        self.bin = environment("postgres", self.data if self.as_owner else None) / "bin"

    def start(self) -> None:
        if not (self.data / "db").exists():
            self.create()
        options = ["-D", str(self.data / "db"), "-h", HOST, "-p", str(self.port), "-k", ""]
        is_ready = [str(self.bin / "pg_isready"), "-q", "-h", HOST, "-p", str(self.port)]
        command = [*self.as_owner, str(self.bin / "postgres"), *options]
        self.launch(command, os.environ, lambda: subprocess.run(is_ready, check=False).returncode == 0)

    def create(self) -> None:
        (self.data / "password").write_text(PASSWORD)
        if self.as_owner:
            os.chown(self.data, 65534, 65534)
        options = ["-U", "seam", "-A", "scram-sha-256", f"--pwfile={self.data}/password", "--no-sync", "--no-locale"]
        initdb = [*self.as_owner, str(self.bin / "initdb"), "-D", str(self.data / "db"), *options]
        subprocess.run(initdb, check=True, cwd=self.data, stdout=subprocess.DEVNULL)

    def remove(self) -> None:
        shutil.rmtree(self.data)

    def url(self, database: str, port: int | None = None) -> str:
        return f"postgresql://seam:{PASSWORD}@{HOST}:{port or self.port}/{database}"

    def run(self, sql: str, database: str = "postgres") -> str:
        return subprocess.check_output([self.bin / "psql", "-Atc", sql, self.url(database)], text=True)

    def new_database(self) -> str:
        name = f"catalog{next(self.numbers)}"
        self.run(f"CREATE DATABASE {name}")
        return name
