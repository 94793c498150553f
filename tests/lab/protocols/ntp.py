"""A time server with no source of its own, and clients that only ask."""

from ..run import Run, pairings


def chronyd(run: Run) -> None:
    run.serve("chronyd -d -x -u root 'local stratum 2' allow 'cmdport 0'")


def chrony(run: Run) -> None:
    run.client.call(f"chronyd -Q -u root 'server {run.server.address} iburst minpoll -4 "
                    f"maxpoll -4 maxsamples {run.dice.randint(1, 4)}'")


SCENARIOS = pairings("ntp", 123, [chrony], [chronyd], visits=4, runs=4)
