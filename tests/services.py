"""A real PostgreSQL server and a real Ray cluster, each on loopback, in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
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

    @contextmanager
    def down(self):
        self._control("stop")
        try:
            yield
        finally:
            self._control("start")

    def _control(self, action):
        listen = f"-h 127.0.0.1 -p {self._port} -k ''"
        self._run("pg_ctl", action, "-D", "data", "-o", listen, "-l", "log", "-m", "immediate", "-w")

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


# Not `ray start`, which reports to Ray's makers even with usage statistics off.
_RAY_HEAD = """
import os, signal, ray
small = {"num_cpus": 2, "object_store_memory": 80_000_000, "include_dashboard": False}
print(ray.init("local", _temp_dir=os.environ["HOME"], log_to_driver=False, **small).address_info["address"], flush=True)
signal.pause()
"""


class RayCluster:
    def __enter__(self):
        self._home = Path(tempfile.mkdtemp())
        # Without this file Ray asks the clouds' metadata addresses where it is, even with usage statistics off.
        (self._home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {**os.environ, **RAY_ON_LOOPBACK, "HOME": str(self._home)}
        command = [sys.executable, "-c", _RAY_HEAD]
        self._head = subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        self.address = self._head.stdout.readline().strip()
        assert self.address.startswith("127.0.0.1:"), self.address
        return self

    def __exit__(self, *_):
        os.killpg(self._head.pid, signal.SIGKILL)
        self._head.communicate()
        shutil.rmtree(self._home, ignore_errors=True)

    def worker_pids(self):
        listed = subprocess.check_output(["ps", "-s", str(self._head.pid), "-o", "pid=,args="], text=True)
        return [int(line.split()[0]) for line in listed.splitlines() if "ray::Worker" in line]
