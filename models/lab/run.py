"""A run: one server, started afresh, and one client program that visits it several times."""

import itertools
import shlex
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .certificates import write_chain
from .dice import Dice
from .host import Host
from .network import Link, network

PROGRAMS = Path(__file__).with_name("programs")


@dataclass
class Run:
    label: str
    dice: Dice
    link: Link
    folder: Path
    client: Host
    server: Host
    port: int
    paths: list[str] = field(default_factory=list)  # or names: what the server has to offer

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n") + "\n")
        return path

    def serve(self, command: str) -> None:
        self.server.serve(command, self.port)

    def python(self, program: str) -> str:
        """The command that runs a few lines against one of Debian's Python libraries."""
        return f"python3 -c {shlex.quote(textwrap.dedent(program))}"

    def limit_rate(self, low: int, high: int) -> None:
        """Gives each direction of the path a rate between these, in kbit/s."""
        for host, device in (self.client, "near"), (self.server, "far"):
            host.prepare(f"tc qdisc add dev {device} root tbf rate {self.dice.size(low, high)}kbit "
                         f"burst {self.link.mtu + 1600} latency {self.dice.size(40, 400)}ms")

    @property
    def endpoint(self) -> str:
        return f"{self.server.literal}:{self.port}"


Program = Callable[[Run], object]


IPV4_ONLY: set[Program] = set()


def ipv4_only(program: Program) -> Program:
    IPV4_ONLY.add(program)
    return program


def nobody(run: Run) -> None:
    """The server that is down, as many are."""


@dataclass(frozen=True)
class Scenario:
    label: str
    port: int
    client: Program
    server: Program
    visits: int
    runs: int = 1
    more_ports: range = range(0)
    least_packets: int = 1  # a shorter flow is not what the scenario is about
    midway: bool = False  # its flows stand for the middle of longer ones

    @property
    def name(self) -> str:
        return f"{self.label}/{self.client.__name__}/{self.server.__name__}"

    def has_port(self, port: int) -> bool:
        return port == self.port or port in self.more_ports

    def record(self, dice: Dice, link: Link, folder: Path) -> Path:
        """Returns a capture. Its flows to or from the scenario's port have its label."""
        if self.client in IPV4_ONLY:
            link = replace(link, ipv6=False)
        folder.mkdir(parents=True)
        folder.chmod(0o1777)  # some servers insist on dropping root
        with network(link, dice, folder) as (client, server):
            write_chain(dice, server.name, folder)
            run = Run(self.label, dice, link, folder, client, server, self.port)
            self.server(run)
            for _ in range(self.visits):
                self.client(run)
        return folder / "capture.pcap"


def pairings(label: str, port: int, clients: Sequence[Program], servers: Sequence[Program], *,
             visits: int, runs: int, least_packets: int = 1) -> list[Scenario]:
    """Every client against every server."""
    return [Scenario(label, port, client, server, visits, runs, least_packets=least_packets)
            for client, server in itertools.product(clients, servers)]
