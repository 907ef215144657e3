"""An interactive beeline: python -m testbed.shell JDBC_URL."""

import getpass
import os
import sys

from testbed.engines import spark_environment, spark_home

if __name__ == "__main__":
    program = spark_home() / "bin" / "beeline"
    os.execve(program, [str(program), "-n", getpass.getuser(), "-u", *sys.argv[1:]], spark_environment())
