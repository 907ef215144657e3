"""seam itself."""

import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from testbed.process import HOST, ROOT, Server, wait_until

BINARY = os.environ.get("SEAM_BINARY", str(ROOT / "build" / "bin" / "seam"))


class Seam(Server):
    def __init__(self, directory: Path, engine_port: int | None, config: str = "", flags: Sequence[str] = ()) -> None:
        """Without a port, the configuration names the engines."""
        super().__init__("seam", directory)
        self.flags = ["--state-dir", str(directory / "state"), *flags]
        if engine_port is not None:
            self.flags += ["--engine", f"{HOST}:{engine_port}"]
        if config:
            (directory / "seam.toml").write_text(config)
            self.flags += ["--config", str(directory / "seam.toml")]

    def reload(self, config: str) -> str:
        """Returns what seam has logged of it."""
        assert self.process is not None
        earlier = len(self.log())
        (self.directory / "seam.toml").write_text(config)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "the configuration" in self.log()[earlier:], "the reload")
        return self.log()[earlier:]

    def start(self, environment: Mapping[str, str] | None = None) -> None:
        (self.directory / "log").touch()
        earlier = len(self.log())
        command = [BINARY, "serve", "--listen", f"{HOST}:{self.port}", *self.flags]
        self.launch(command, environment or {}, lambda: "listening on" in self.log()[earlier:])

    def jdbc_url(self, database: str = "default") -> str:
        return f"jdbc:hive2://{HOST}:{self.port}/{database}"
