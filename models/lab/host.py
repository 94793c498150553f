"""A machine of the lab: namespaces that start with no link, and take every process with them."""

import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path


class LabError(Exception):
    pass


def wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what}")
        time.sleep(0.05)


class Host:
    def __init__(self, name: str, address: str, folder: Path, log: Path) -> None:
        self.name = name
        self.address = address
        self._folder = folder
        self._log = log.open("a", buffering=1)
        self._children: list[subprocess.Popen[bytes]] = []
        # The first process of a PID namespace ends with its input, and the kernel ends the rest.
        self._init = subprocess.Popen(
            "unshare --net --mount --uts --ipc --pid --fork --mount-proc cat".split(),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        assert self._init.stdin and self._init.stdout
        self._init.stdin.write(b"\n")
        if not self._init.stdout.readline():
            raise LabError("cannot make namespaces; the lab needs root")
        self.proc = Path(f"/proc/{self._init.pid}")

    def close(self) -> None:
        self._init.communicate()
        for child in self._children:
            child.wait()
        self._log.close()

    def start(self, command: str) -> subprocess.Popen[bytes]:
        """Runs a shell command in the background, with an input that stays open."""
        print("$", command, file=self._log)
        spaces = [f"--{kind}={self.proc}/ns/{link}" for kind, link in (
            ("net", "net"), ("mount", "mnt"), ("uts", "uts"), ("ipc", "ipc"),
            ("pid", "pid_for_children"))]
        # The clock is the one thing that namespaces share, so time clients may not set it.
        child = subprocess.Popen(
            ["nsenter", *spaces, f"--wdns={self._folder}", "setpriv", "--bounding-set=-sys_time",
             "sh", "-ec", command],
            env={"PATH": "/usr/sbin:/usr/bin", "HOME": str(self._folder), "LANG": "C.UTF-8",
                 "USER": "root", "TMPDIR": str(self._folder), "PYTHONDONTWRITEBYTECODE": "1",
                 "SNMP_PERSISTENT_DIR": "/run"},
            stdin=subprocess.PIPE, stdout=self._log, stderr=self._log, start_new_session=True)
        self._children.append(child)
        return child

    def call(self, command: str, text: str = "", seconds: float = 15) -> bool:
        """Runs a command on `text` until it ends or its time is up, and tells if it succeeded."""
        child = self.start(f"exec timeout -k 1 {seconds} sh -ec {shlex.quote(command)}")
        child.communicate(text.encode())
        if child.returncode != 0:
            print("status", child.returncode, file=self._log)
        return child.returncode == 0

    def prepare(self, command: str, text: str = "") -> None:
        if not self.call(command, text, seconds=60):
            raise LabError(f"failed: {command}")

    def serve(self, command: str, port: int) -> None:
        self.start(command)
        wait_until(lambda: self._listens_on(port), f"port {port} of: {command}")

    def give_device(self, device: str, to: "Host") -> None:
        subprocess.run(["nsenter", f"--net={self.proc}/ns/net",
                        "ip", "link", "set", device, "netns", to.proc.name],
                       check=True, start_new_session=True)

    def _listens_on(self, port: int) -> bool:
        tables = (self.proc / "net" / name for name in ("udp", "udp6", "tcp", "tcp6"))
        return any(line.split()[1].endswith(f":{port:04X}")
                   for table in tables for line in table.read_text().splitlines())

    @property
    def literal(self) -> str:
        """The address as it stands before a port."""
        return f"[{self.address}]" if ":" in self.address else self.address
