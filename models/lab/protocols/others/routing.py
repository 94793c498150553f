"""What routers and clocks say to their neighbours."""

from .commands import SINK, scenario, write


def _bird(number: int, protocol: str) -> str:
    return write(
        f"bird{number}.conf", f"router id 192.0.2.{number};", "protocol device {{}}",
        "protocol static {{ ipv4;", "$(seq -f 'route 10.%g.0.0/16 blackhole;' {count}{file})", "}}",
        protocol) + f"bird -f -c bird{number}.conf -s /run/bird"


def _bgp(own: str, peer: str, number: int, rest: str) -> str:
    return _bird(number, f"protocol bgp {{{{ local {own} as 6450{number}; "
                         f"neighbor {peer} as 6450{3 - number}; "
                         f"ipv4 {{{{ import all; export all; }}}}; {rest} }}}}")


RIP = 'protocol rip {{ ipv4 {{ export all; }}; interface "*" {{ update time 1; }}; }}'
BFD = 'protocol bfd {{ interface "*" {{ idle tx interval 100 ms; }}; neighbor %s; }}'
PTP = "ptp4l -S -q --free_running 1 --uds_address /run/ptp --logAnnounceInterval -2 -i "

SCENARIOS = [
    scenario("bgp", 179, _bgp("{address}", "{client}", 1, "passive; error wait time 1, 1;"),
             [_bgp("{client}", "{address}", 2, "connect delay time 1;")],
             runs=12, visits=2, seconds=2.5, ipv6=False),
    scenario("rip", 520, _bird(1, RIP), [_bird(2, RIP)], runs=6, visits=1, seconds=3, ipv6=False),
    scenario("bfd", 3784, _bird(1, BFD % "{client}"), [_bird(2, BFD % "{address}")],
             runs=6, visits=1, seconds=2),
    scenario("ptp", 320, SINK, [PTP + "near"], runs=6, visits=1, seconds=3, ipv6=False),
]
