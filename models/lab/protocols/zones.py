"""Name servers that answer as the Internet's do, from a signed zone that stands for all of it."""

from ..dice import Dice
from ..run import Run


def _host(dice: Dice) -> str:
    return dice.pick(
        f"{dice.word()}.{dice.pick('test', 'example')}", f"www.{dice.word()}.test", dice.domain(),
        dice.domain(), f"{dice.token(2, 40)}.{dice.domain()}", f"{dice.words(5, '-')}.cdn.test")


def _site(dice: Dice) -> tuple[str, list[str]]:
    """A name, the aliases that lead from it to a content network, and the records at their end."""
    names = list(dict.fromkeys(_host(dice) for _ in range(dice.choice([1, 1, 1, 2, 2, 3, 4, 5]))))
    data = [f"A 198.51.100.{n}" for n in range(dice.choice([1, 1, 1, 1, 2, 2, 3, 4, 4, 6, 8, 12]))]
    data += [f"AAAA 2001:db8:1::{n}" for n in range(dice.choice([0, 0, 1, 1, 2, 4, 8]))]
    data += [f"MX {n} mx{n}.{names[-1]}." for n in range(dice.choice([0, 1, 2, 5]))]
    data += [f"TXT {dice.token(20, 120)}" for _ in range(dice.choice([0, 1, 3]))]
    data += [f"SRV 0 0 5223 {_host(dice)}." for _ in range(dice.choice([0, 1, 3]))]
    data += ["TYPE65 \\# 13 00010000010006026832026833"] * dice.chance(0.3)
    return names[0], [*(f"{alias}. CNAME {target}." for alias, target in zip(names, names[1:])),
                      *(f"{names[-1]}. {record}" for record in data)]


def _serve_zone(run: Run, address: str, port: int) -> None:
    dice = run.dice
    servers = [f"ns{n}.{dice.domain()}." for n in range(dice.choice([2, 2, 4, 6]))]
    records = [f". SOA {servers[0]} {dice.domain()}. 1 3600 600 86400 60"]
    for server in servers:
        records += [f". NS {server}", f"{server} A 203.0.113.1", f"{server} AAAA 2001:db8:2::1"]
    records += [f"{n}.100.51.198.in-addr.arpa. PTR {_host(dice)}." for n in range(8)]
    owners: set[str] = set()
    for name, site in (_site(dice) for _ in range(40)):
        if not owners & (own := {record.split()[0] for record in site}):  # an alias stands alone
            owners |= own
            records += site
            run.paths.append(name)
    run.write("zone", "\n".join(["$TTL 300", *records]))
    algorithm = dice.pick("ECDSAP256SHA256", "RSASHA256 -b 1024")
    run.server.prepare(f"ldns-signzone -o . zone $(ldns-keygen -a {algorithm} .)")
    run.write("nsd.conf", f"""
        server: ip-address: {address}@{port} username: "" zonesdir: "{run.folder}" database: ""
          pidfile: "" zonelistfile: /run/zones xfrdfile: "" xfrdir: /run rrl-ratelimit: 0
          minimal-responses: {dice.pick('yes', 'no')}
        remote-control: control-enable: no
        zone: name: . zonefile: zone.signed""")
    run.server.serve("nsd -d -c nsd.conf", port)


def nsd(run: Run) -> None:
    _serve_zone(run, run.server.address, run.port)


def recursor(run: Run) -> None:
    """Unbound, as a provider's resolver in front of that zone."""
    _serve_zone(run, "127.0.0.1", 5300)
    run.write("unbound.conf", f"""
        server: interface: {run.server.address} access-control: {run.client.address} allow
          username: "" chroot: "" pidfile: "" directory: "" use-syslog: no module-config: iterator
          do-not-query-localhost: no local-zone: test. nodefault qname-minimisation: no
          local-zone: 100.51.198.in-addr.arpa. nodefault
        forward-zone: name: . forward-addr: 127.0.0.1@5300""")
    run.serve("unbound -d -c unbound.conf")
