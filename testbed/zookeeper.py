"""A ZooKeeper server, from the jars that come with Spark."""

import subprocess
from pathlib import Path

from testbed.engines import spark_home
from testbed.process import HOST, JAVA, Server, is_listening, java_environment


class ZooKeeper(Server):
    def __init__(self, directory: Path) -> None:
        super().__init__("zookeeper", directory)
        self.java = [JAVA, "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", f"{spark_home()}/jars/*"]

    def start(self) -> None:
        config = self.directory / "zoo.cfg"
        config.write_text(
            f"dataDir={self.directory}\nclientPortAddress={HOST}\nclientPort={self.port}\n"
            "tickTime=200\nadmin.enableServer=false\n"
        )
        command = [*self.java, "org.apache.zookeeper.server.ZooKeeperServerMain", str(config)]
        self.launch(command, java_environment(), lambda: is_listening(self.port))

    def run(self, *commands: str) -> str:
        """Through ZooKeeper's own shell."""
        shell = [*self.java, "org.apache.zookeeper.ZooKeeperMain", "-server", f"{HOST}:{self.port}"]
        script = "".join(f"{command}\n" for command in (*commands, "quit"))
        return subprocess.run(shell, input=script, capture_output=True, text=True, check=True).stdout
