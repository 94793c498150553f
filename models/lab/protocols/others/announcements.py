"""What devices tell their link again and again. Real ones repeat more slowly than most of these."""

from collections.abc import Callable

from ...dice import Dice
from ...run import Run, Scenario, ipv4_only, nobody
from ...scripts import Track, play
from .commands import FILES, SINK, python, scenario, write

SECONDS = 30
BROADCAST = "192.0.2.255"

Round = tuple[list[int], float]  # the sizes of one round, and the seconds between them


def _mdns(dice: Dice) -> Round:
    if dice.chance(0.4):  # a host with many services, which answers within 120 ms as RFC 6762 asks
        usual = dice.size(40, 500)
        return ([dice.size(max(usual // 2, 30), 2 * usual) for _ in range(dice.size(6, 40))],
                dice.size(10, 120) / 1000)
    messages = [dice.choice([dice.size(33, 130), dice.size(100, 1200)])
                for _ in range(dice.size(1, 5))]
    return ([size for size in messages for _ in range(dice.choice([1, 1, 2, 3]))],
            dice.choice([0, 0.02, 0.12, 0.25, 0.25, 1]))


def _ssdp(dice: Dice) -> Round:
    base = dice.randint(240, 440)
    notices = [base, base + 9, *(base + dice.randint(40, 90) for _ in range(dice.size(1, 9)))]
    sizes = dice.choice([notices, notices, [dice.randint(94, 180)] * dice.randint(1, 4)])
    return (dice.choice([sizes, sizes * 2, [size for size in sizes for _ in range(2)]]),
            dice.choice([0, dice.uniform(0, 0.15), dice.uniform(0, 0.15), 0.02, 0.1]))


def _dhcp(dice: Dice) -> Round:
    discover = dice.choice([300, 300, 548, dice.randint(244, 400)])
    return (dice.choice([[discover], [discover, discover + dice.choice([0, 6, 12])]]),
            dice.size(2, 1000) / 1000)


def _netbios(dice: Dice) -> Round:
    return (dice.choice([[50] * 3, [68] * dice.randint(4, 12), [68] * 4 + [50] * 3]),
            dice.choice([0, 0.25, 0.25, 0.75, 0.75]))


def _llmnr(dice: Dice) -> Round:
    return [dice.randint(22, 45)] * dice.choice([2, 2, 4]), dice.choice([0, 0.1, 0.1, 0.41])


def _beacon(dice: Dice) -> Round:
    return [dice.size(8, 700)] * dice.choice([1, 1, 1, 2, 3]), dice.choice([0, 0.001, 0.1])


def _repeat(dice: Dice, draw: Callable[[Dice], Round]) -> Track:
    sizes, gap = draw(dice)
    count, sloppy, changing = dice.randint(6, 60), dice.choice([0, 0, 0.3, 1]), dice.chance(0.25)
    rest, growth = dice.size(300, 9000) / 1000, dice.choice([1, 1, 1, 2])
    track: Track = []
    when = dice.random()
    while len(track) < count and when < SECONDS:
        for size in sizes:
            track.append((when, size))
            when += gap * dice.uniform(1 - sloppy, 1 + sloppy)
        when += rest * dice.uniform(1 - sloppy / 2, 1 + sloppy / 2)
        rest *= growth
        sizes = draw(dice)[0] if changing else sizes
    return [(when, size) for when, size in track[:count] if when < SECONDS]


def _scripted(label: str, port: int, group: str, draw: Callable[[Dice], Round],
              runs: int) -> Scenario:
    @ipv4_only
    def scripted(run: Run) -> None:
        play(run, [(_repeat(run.dice, draw), []) for _ in range(10)], group)

    return Scenario(label, port, scripted, nobody, visits=1, runs=runs, least_packets=6)


SCENARIOS = [
    _scripted("mdns", 5353, "224.0.0.251", _mdns, 32),
    _scripted("ssdp", 1900, "239.255.255.250", _ssdp, 14),
    _scripted("dhcp", 67, BROADCAST, _dhcp, 6),
    _scripted("netbios", 137, BROADCAST, _netbios, 6),
    _scripted("llmnr", 5355, "224.0.0.252", _llmnr, 4),
    _scripted("beacon", 6667, BROADCAST, _beacon, 12),
    scenario("mdns", 5353, SINK, [python(
        "import time, zeroconf as z", "zc = z.Zeroconf()", "for n in range({count} + 1):",
        "  kind = '_{word}%d._tcp.local.' % n",
        "  zc.register_service(z.ServiceInfo(kind, '{key}.' + kind, {source},",
        "    properties=dict(id='{token}'[:40 * n]), parsed_addresses=['{client}']))",
        "zc.close()")], name="zeroconf", runs=6, visits=1, seconds=14, ipv6=False),
    scenario("ssdp", 1900, FILES + write(
        "conf", "media_dir=$PWD/files", "db_dir=/run", "log_dir=/run", "network_interface=far",
        "notify_interval={count}") + "minidlnad -S -f conf -P /run/pid", ["sleep 12"],
        name="listener", runs=6, visits=1, seconds=13, ipv6=False),
    scenario("dhcp", 67, SINK, ["busybox udhcpc -i near -fn -t 20 -T {file} -s /usr/bin/true "
                                "-x hostname:{word} -V {key}"],
             name="udhcpc", runs=6, visits=1, seconds=20, ipv6=False),
]
