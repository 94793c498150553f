"""Protocols that the shipped model has no class for. It learns to leave them unknown."""

from ..run import Run, Scenario


def redis_server(run: Run) -> None:
    run.serve("redis-server --protected-mode no --save ''")


def redis_cli(run: Run) -> None:
    dice = run.dice
    command = dice.pick("PING", "INFO", f"GET {dice.word()}", f"SET a {dice.token(2, 2000)}",
                        "GET a")
    run.client.call(f"redis-cli -h {run.server.address} -r {dice.size(1, 6)} {command} >/dev/null")


SCENARIOS = [Scenario("redis", 6379, redis_cli, redis_server, visits=8, runs=4)]
