"""Name servers that answer only for names of their own, and the resolvers that ask them."""

from ..run import Run, nobody, pairings
from ..scripts import ask
from .zones import nsd, recursor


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


def dnsmasq(run: Run) -> None:
    """Answers through aliases, as the names of content networks do."""
    dice, options = run.dice, []
    for _ in range(20):
        names = [dice.domain() for _ in range(dice.randint(1, 4))]
        run.paths.append(names[0])
        options += [f"--cname={alias},{target}" for alias, target in zip(names, names[1:])]
        options += [f"--host-record={names[-1]},198.51.100.{host},2001:db8:1::{host}"
                    for host in range(1, dice.size(2, 9))]
    run.serve(f"dnsmasq -d -C /dev/null --no-resolv --local=/#/ {' '.join(options)}")


def dnsmasq_local(run: Run) -> None:
    """A home router's own names. It has no server to ask about others, and refuses them."""
    dice = run.dice
    zone, options = dice.pick("lan", "home.test", f"{dice.word()}.test", dice.domain()), []
    for number in range(1, 9):
        name = f"{dice.words(2, '.')}.{zone}"
        run.paths += [name, name, dice.pick(f"{dice.word()}.{zone}", dice.domain())]
        options += [f"--host-record={name},198.51.100.{number}{dice.maybe(',2001:db8:1::1', 0.7)}",
                    dice.maybe(f"--mx-host={name},{dice.word()}.{zone},10", 0.7),
                    dice.maybe(f"--txt-record={name},{dice.token(4, 120)}", 0.7)]
    run.serve(f"dnsmasq -d -C /dev/null --no-resolv {dice.maybe(f'--local=/{zone}/', 0.6)} "
              + " ".join(options))


def _question(run: Run) -> str:
    name = run.dice.choice(run.paths + [run.dice.domain()])
    return f"{name} {run.dice.pick('A', 'A', 'A', 'AAAA', 'AAAA', 'MX', 'TXT')}"


def dig(run: Run) -> None:
    run.client.call(f"dig @{run.server.address} {_question(run)} "
                    f"{run.dice.pick('', '+noedns', '+nocookie', '+dnssec')} +timeout=1 "
                    f"+tries={run.dice.randint(1, 3)} {run.dice.maybe('+tcp', 0.1)}")


def plain_dig(run: Run) -> None:
    """No options, which means EDNS with a cookie. Each question has a socket of its own."""
    questions = [f"{run.dice.choice(run.paths)} {run.dice.pick('A', 'A', 'AAAA', 'MX', 'TXT')}"
                 for _ in range(12)]
    run.client.call(f"dig @{run.server.address} {' '.join(questions)}")


def forwarder(run: Run) -> None:
    """A router that sends all the questions of its network from one port, in bursts."""
    dice = run.dice

    def query() -> bytes:
        labels = dice.choice(run.paths + [dice.domain()]).encode().split(b".")
        return (dice.randbytes(2) + b"\1\0\0\1\0\0\0\0\0\0"
                + b"".join(b"%c%s" % (len(label), label) for label in labels)
                + b"\0\0%c\0\1" % dice.choice([1, 1, 1, 28, 28, 65, 16]))

    ask(run, [[(dice.pause(gap) if dice.chance(0.6) else 0, query()) for _ in range(100)]
              for gap in (dice.size(10, 250) / 1000 for _ in range(3))])


def kdig(run: Run) -> None:
    run.client.call(f"kdig @{run.server.address} {_question(run)} "
                    f"{run.dice.pick('', '', '+edns', '+dnssec')}")


def drill(run: Run) -> None:
    run.client.call(f"drill {run.dice.maybe('-D', 0.2)} @{run.server.address} {_question(run)}")


def glibc(run: Run) -> None:
    """Asks for both kinds of address from one socket."""
    run.write("resolv.conf", f"nameserver {run.server.address}\n"
              f"options timeout:1 {run.dice.maybe('edns0')}")
    run.client.call(f"getent {run.dice.pick('ahosts', 'hosts')} {_question(run).split()[0]}")


def busybox(run: Run) -> None:
    run.client.call(f"busybox nslookup {_question(run).split()[0]} {run.server.address}")


def glibc_search(run: Run) -> None:
    """Tries the domains of its search list too."""
    dice = run.dice
    run.write("resolv.conf", f"nameserver {run.server.address}\nsearch {dice.domain()}\noptions "
              f"timeout:1 ndots:{dice.pick('1', '1', '5')} {dice.maybe('edns0')} "
              f"{dice.maybe('single-request', 0.3)}")
    run.client.call(f"getent {dice.pick('ahosts', 'ahostsv4')} {_question(run).split()[0]}")


def _questions(run: Run, most: int) -> list[tuple[str, str]]:
    dice = run.dice
    kinds = ["A"] * 10 + ["AAAA"] * 4 + ["TYPE65", "TYPE65", "SRV", "TXT", "MX", "NS", "SOA"]
    return [(f"{dice.randint(0, 12)}.100.51.198.in-addr.arpa", "PTR") if dice.chance(0.1)
            else (dice.choice(run.paths + [dice.domain(), dice.word()]), dice.choice(kinds))
            for _ in range(most)]


def dnspython(run: Run) -> None:
    dice = run.dice
    options = [dice.choice([{}, {}, {}, {"use_edns": True}, {"want_dnssec": True}])
               for _ in range(14)]
    run.client.call(run.python(f"""
        import contextlib, dns.exception, dns.message, dns.query
        for question, options in {list(zip(_questions(run, len(options)), options))}:
            with contextlib.suppress(dns.exception.Timeout):
                dns.query.udp(dns.message.make_query(*question, **options),
                              {run.server.address!r}, 0.5)"""))


def c_ares(run: Run) -> None:
    """Asks several questions from one socket, all at once or each after the last answer."""
    dice = run.dice
    sockets = [[name for name, _ in _questions(run, dice.size(1, 6))] for _ in range(8)]
    run.client.call(run.python(f"""
        import pycares, select
        for names in {sockets}:
            ares = pycares.Channel(servers=[{run.server.address!r}], timeout=0.5, tries=2,
                                   flags=pycares.ARES_FLAG_STAYOPEN)
            waiting = []
            for name in names:
                waiting.append(name)
                ares.query(name, pycares.QUERY_TYPE_A, lambda *_: waiting.pop())
                while waiting and ({dice.chance(0.6)} or name == names[-1]):
                    ready = select.select(ares.getsock()[0], [], [], 0.5)[0]
                    ares.process_fd(*ready or [-1], -1)"""))


SCENARIOS = [
    *pairings("dns", 53, [plain_dig], [dnsmasq_local], visits=1, runs=36),
    *pairings("dns", 53, [forwarder], [unbound, dnsmasq], visits=1, runs=5),
    *pairings("dns", 53, [dnspython], [recursor], visits=1, runs=36),
    *pairings("dns", 53, [dnspython], [nsd], visits=1, runs=12),
    *pairings("dns", 53, [c_ares], [recursor], visits=1, runs=12),
    *pairings("dns", 53, [glibc_search, dig], [recursor, nsd], visits=8, runs=6),
    *pairings("dns", 53, [dig, kdig, drill, glibc, busybox], [unbound, dnsmasq], visits=12, runs=6),
    *pairings("dns", 53, [dig, glibc], [nobody], visits=4, runs=5),
]
