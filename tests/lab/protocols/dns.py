"""Name servers that answer only for names of their own, and the resolvers that ask them."""

from ..run import Run, pairings


def _records(run: Run) -> list[str]:
    dice, records = run.dice, []
    for _ in range(20):
        name = dice.domain()
        run.paths.append(name)
        records += [f"{name}. A 198.51.100.{host}" for host in range(1, dice.size(2, 10))]
        records += [f"{name}. AAAA 2001:db8:1::{host}" for host in range(1, dice.size(1, 6))]
        records += [f"{name}. MX 10 {dice.domain()}.", f"{name}. TXT {dice.token(10, 250)}"]
    return records


def unbound(run: Run) -> None:
    data = " ".join(f"local-data: '{record}'" for record in _records(run))
    run.write("unbound.conf", f"""
        server: interface: {run.server.address} access-control: {run.client.address} allow
          username: "" chroot: "" pidfile: "" directory: "" use-syslog: no module-config: iterator
          local-zone: . static {data}
          local-data: '. SOA {run.dice.domain()}. {run.dice.domain()}. 1 3600 600 86400 60'""")
    run.serve("unbound -d -c unbound.conf")


def _question(run: Run) -> str:
    name = run.dice.choice(run.paths + [run.dice.domain()])
    return f"{name} {run.dice.pick('A', 'A', 'A', 'AAAA', 'AAAA', 'MX', 'TXT')}"


def dig(run: Run) -> None:
    run.client.call(f"dig @{run.server.address} {_question(run)} "
                    f"{run.dice.pick('', '+noedns', '+nocookie', '+dnssec')}")


SCENARIOS = pairings("dns", 53, [dig], [unbound], visits=10, runs=4)
