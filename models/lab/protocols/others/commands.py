"""A scenario that is one server command and a choice of client commands, with fields to fill."""

import shlex

from ...run import Run, Scenario, ipv4_only

FILES = "mkdir files; for n in 1 2 3; do head -c {size}$n /dev/urandom >files/$n; done; "
SINK = "socat -u UDP6-RECV:{port} /dev/null"


def write(name: str, *lines: str) -> str:
    """The command that writes a file. The shell expands its variables."""
    return "\n".join([f"cat >{name} <<END", *lines, "END\n"])


def python(*lines: str) -> str:
    return "python3 -c " + shlex.quote("\n".join(lines))


def inetd(command: str) -> str:
    return (f"echo {shlex.quote(command)} >service; "
            "socat TCP6-LISTEN:{port},fork,reuseaddr EXEC:\"sh $PWD/service\",nofork")


def converse(*lines: str) -> str:
    """Types the lines to a server, with time for an answer before and after each."""
    typed = "".join(f"echo {shlex.quote(line)}; sleep 0.15; " for line in lines)
    return f"(sleep 0.2; {typed}) | socat - TCP:{{endpoint}},crlf >/dev/null"


def _fill(command: str, run: Run) -> str:
    dice = run.dice
    return command.format(
        name=run.server.name, address=run.server.address, endpoint=run.endpoint, port=run.port,
        literal=run.server.literal, client=run.client.address, v=6 if run.link.ipv6 else 4,
        udp="udp6" if run.link.ipv6 else "udp", word=dice.word(), token=dice.token(2, 900),
        size=dice.size(20, 1200), count=dice.randint(1, 6), file=dice.randint(1, 3),
        words=dice.words(12), key=dice.token(4, 40), domain=dice.domain(),
        source=dice.randint(10_000, 30_000))


def scenario(label: str, port: int, serve: str, visit: list[str], *, runs: int = 16,
             visits: int = 8, seconds: float = 4, ipv6: bool = True,
             name: str = "client") -> Scenario:
    def server(run: Run) -> None:
        run.serve(_fill(serve, run))

    def client(run: Run) -> None:
        run.client.call(_fill(run.dice.choice(visit), run), seconds=seconds)

    client.__name__ = name
    return Scenario(label, port, client if ipv6 else ipv4_only(client), server, visits, runs)
