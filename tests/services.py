"""A real PostgreSQL server and a real Ray cluster, each on loopback, in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

RAY_ON_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "disabled",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgres_programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return found and Path(found).resolve().parent


class PostgresServer:
    def __enter__(self):
        self._folder, self._port, self._numbers = Path(tempfile.mkdtemp()), free_port(), count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-U", "moot", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self._control("start")
        return self

    def __exit__(self, *_):
        self._control("stop")
        shutil.rmtree(self._folder)

    def new_database(self):
        name = f"moot{next(self._numbers)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self._port), "-U", "moot", name)
        return f"postgresql://moot:hunter2@127.0.0.1:{self._port}/{name}"

    def crash_and_restart(self):
        self._control("restart")

    def _control(self, action):
        listen = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", action, "-D", "data", "-o", listen, "-l", "log", "-m", "immediate", "-w")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


class RayCluster:
    def __enter__(self):
        self._home, port = Path(tempfile.mkdtemp()), free_port()
        self.address = f"127.0.0.1:{port}"
        # Without this file Ray asks the clouds' metadata addresses where it is, even with usage statistics off.
        (self._home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        start = ["start", "--head", "--block", f"--port={port}", "--num-cpus=2", f"--temp-dir={self._home}"]
        small = ["--include-dashboard=false", "--object-store-memory=80000000", "--node-ip-address=127.0.0.1"]
        log = self._home / "log"
        with log.open("w") as output:
            self._head = subprocess.Popen(
                [sys.executable, "-u", "-m", "ray.scripts.scripts", *start, *small],
                env={**os.environ, **RAY_ON_LOOPBACK, "HOME": str(self._home)},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        while "Ray runtime started" not in log.read_text():
            assert self._head.poll() is None, log.read_text()
            time.sleep(0.2)
        return self

    def __exit__(self, *_):
        os.killpg(self._head.pid, signal.SIGKILL)
        self._head.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def worker_pids(self):
        listed = subprocess.check_output(["ps", "-s", str(self._head.pid), "-o", "pid=,args="], text=True)
        return [int(line.split()[0]) for line in listed.splitlines() if "ray::Worker" in line]
