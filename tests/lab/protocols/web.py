"""Clients of http, tls and quic."""

from ..run import Run, pairings
from . import web_servers as servers


def _url(run: Run) -> str:
    path = run.dice.choice(run.paths + ["ping", "moved", run.dice.word()])
    query = run.dice.maybe(f"?{run.dice.word()}={run.dice.token(2, 600)}", 0.4)
    return f"{'http' if run.label == 'http' else 'https'}://{run.server.name}/{path}{query}"


def _urls(run: Run) -> str:
    return " ".join(f"'{_url(run)}'" for _ in range(run.dice.choice([1, 1, 1, 2, 4])))


def _headers(run: Run, option: str) -> str:
    return " ".join(f"{option} 'X-{run.dice.word()}: {run.dice.token(4, 300)}'"
                    for _ in range(run.dice.size(1, 8) - 1))


def curl(run: Run) -> None:
    dice = run.dice
    options = [dice.maybe("--compressed"), dice.maybe("--http1.1", 0.3),
               dice.maybe("--tls-max 1.2", 0.25), dice.maybe("--data-binary @-", 0.2)]
    run.client.call(f"curl -sSkL {' '.join(options)} {_headers(run, '-H')} {_urls(run)} >/dev/null",
                    dice.text(10, 8000))


def ngtcp2(run: Run) -> None:
    dice = run.dice
    options = [dice.maybe("--session-file=session --tp-file=transport"), dice.maybe("--no-pmtud"),
               dice.maybe("--token-file=token"), f"--dcid={dice.randbytes(dice.size(8, 18)).hex()}"]
    run.client.call(f"gtlsclient -q --exit-on-all-streams-close {' '.join(options)} "
                    f"{run.server.name} {run.port} {_urls(run)}")


SCENARIOS = [
    *pairings("http", 80, [curl], [servers.nginx], visits=8, runs=4),
    *pairings("tls", 443, [curl], [servers.nginx], visits=8, runs=4),
    *pairings("quic", 443, [ngtcp2], [servers.ngtcp2], visits=8, runs=4),
]
