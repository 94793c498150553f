"""A time server with no source of its own, and clients that only ask."""

from ..run import Run, nobody, pairings


def chronyd(run: Run) -> None:
    run.serve("chronyd -d -x -u root 'local stratum 2' allow 'cmdport 0'")


def chrony(run: Run) -> None:
    fixed_port = f"'acquisitionport {run.dice.randint(1024, 65535)}'"
    run.client.call(f"chronyd -Q -u root 'server {run.server.address} iburst minpoll -4 "
                    f"maxpoll -4 maxsamples {run.dice.randint(1, 4)}' "
                    f"{run.dice.maybe(fixed_port)}", seconds=3)


def ntpdig(run: Run) -> None:
    run.client.call(f"ntpdig -t 1 -p {run.dice.randint(1, 4)} {run.server.address}")


def ntplib(run: Run) -> None:
    run.client.call(run.python(f"""
        import ntplib
        ntplib.NTPClient().request({run.server.address!r}, {run.dice.randint(2, 4)})"""))


def rdate(run: Run) -> None:
    run.client.call(f"rdate -np {run.server.address}", seconds=2)


SCENARIOS = [
    *pairings("ntp", 123, [chrony, ntpdig, ntplib, rdate], [chronyd], visits=5, runs=8),
    *pairings("ntp", 123, [chrony], [nobody], visits=2, runs=4),
]
