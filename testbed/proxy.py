"""seam itself."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.process import HOST, ROOT, Server

BINARY = os.environ.get("SEAM_BINARY", str(ROOT / "build" / "bin" / "seam"))


class Seam(Server):
    def __init__(self, directory: Path, engine_port: int, config: str = "", flags: Sequence[str] = ()) -> None:
        super().__init__("seam", directory)
        self.flags = ["--engine", f"{HOST}:{engine_port}", "--state-dir", str(directory / "state"), *flags]
        if config:
            (directory / "seam.toml").write_text(config)
            self.flags += ["--config", str(directory / "seam.toml")]

    def start(self, environment: Mapping[str, str] | None = None) -> None:
        (self.directory / "log").touch()
        earlier = len(self.log())
        command = [BINARY, "serve", "--listen", f"{HOST}:{self.port}", *self.flags]
        self.launch(command, environment or {}, lambda: "listening on" in self.log()[earlier:])

    def jdbc_url(self, database: str = "default") -> str:
        return f"jdbc:hive2://{HOST}:{self.port}/{database}"
