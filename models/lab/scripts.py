"""UDP flows that follow a script. Only their sizes and times stand for the real thing."""

import json
import operator
import os
from collections.abc import Iterable, Sequence

from .network import PUNCTUAL
from .run import PROGRAMS, Run

Track = list[tuple[float, int]]  # when, in seconds, and how many bytes
_Row = tuple[float, int, int, int | str]


def _player(run: Run, role: str, to: str, ports: list[int], rows: Iterable[_Row]) -> str:
    in_order = sorted(rows, key=operator.itemgetter(0))
    run.write(f"{role}.json", json.dumps([to, ports, in_order]))
    fifo = "start" if (run.folder / "start").exists() else "/dev/null"
    return f"{PUNCTUAL} python3 -IS {PROGRAMS}/player.py {role}.json {fifo} {role}"


def _client_ports(run: Run, count: int) -> list[int]:
    return run.dice.sample(range(32768, 61000), count)


def play(run: Run, flows: Sequence[tuple[Track, Track]], group: str = "") -> None:
    """Plays flows side by side: the client's track, to the server or `group`, and the server's."""
    ports = _client_ports(run, len(flows))
    os.mkfifo(run.folder / "start")
    follower = run.server.start(_player(run, "follow", run.client.address, [run.port], (
        (when, run.port, port, size)
        for port, flow in zip(ports, flows) for when, size in flow[1])))
    run.client.call(_player(run, "lead", group or run.server.address, ports, (
        (when, port, run.port, size)
        for port, flow in zip(ports, flows) for when, size in flow[0])), seconds=90)
    follower.communicate(timeout=90)


def ask(run: Run, flows: Sequence[Sequence[tuple[float, bytes]]]) -> None:
    """Sends requests to a real server, each after its pause. Each flow has a port of its own."""
    ports = _client_ports(run, len(flows))
    rows: list[_Row] = []
    for port, flow in zip(ports, flows):
        when = 0.0
        for pause, request in flow:
            when += pause
            rows.append((when, port, run.port, request.hex()))
    run.client.call(_player(run, "lead", run.server.address, ports, rows), seconds=90)
