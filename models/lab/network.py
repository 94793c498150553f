"""Two hosts, the path between them, and a capture of it. Neither has a route to anywhere else."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .dice import Dice
from .host import Host, wait_until

WIRE = Path(__file__).with_name("wire.py")
PUNCTUAL = "nice -n -15"  # for what does little, but must do it on time on a busy machine


@dataclass(frozen=True)
class Link:
    ipv6: bool = False
    mtu: int = 1500
    delay: float = 0.002
    loss: float = 0
    offload: bool = False
    timestamps: bool = True
    tap_at_server: bool = False
    hold: float = 0

    @staticmethod
    def drawn(dice: Dice, radio: Dice) -> "Link":
        return Link(ipv6=dice.chance(0.3),
                    mtu=dice.choice([1500] * 6 + [1492, 1480, 1460, 1440, 1420, 1400, 1340, 9000]),
                    delay=dice.size(100, 60_000) / 1e6,
                    loss=dice.choice([0, 0, 0, 0.005, 0.02]),
                    offload=dice.chance(0.25),
                    timestamps=dice.chance(0.6),
                    tap_at_server=dice.chance(0.3),
                    hold=radio.size(3, 30) / 1e3 if radio.chance(0.35) else 0)


def _configure(host: Host, device: str, peer: Host, link: Link) -> None:
    macs = ["02:00:00:00:00:01", "02:00:00:00:00:02"]
    own_mac, peer_mac = macs if device == "near" else reversed(macs)
    host.prepare(f"""
        mount -t tmpfs tmpfs /run
        mount -t tmpfs tmpfs /var/log
        mount --bind hosts /etc/hosts
        mount --bind resolv.conf /etc/resolv.conf
        hostname {host.name[:63]}
        echo {int(link.timestamps)} >/proc/sys/net/ipv4/tcp_timestamps
        ip -batch -""", f"""
        link set lo up
        link set {device} address {own_mac} mtu {link.mtu} addrgenmode none
        link set {device} up
        address add {host.address}/{'64 nodad' if link.ipv6 else '24'} dev {device}
        route add 224.0.0.0/4 dev {device}
        neighbour add {peer.address} lladdr {peer_mac} dev {device}\n""")


@contextlib.contextmanager
def network(link: Link, dice: Dice, folder: Path) -> Iterator[tuple[Host, Host]]:
    """Yields the client and the server, while their packets go to capture.pcap in `folder`."""
    prefix = "2001:db8::" if link.ipv6 else "192.0.2."
    with contextlib.ExitStack() as stack:
        client, server = hosts = [
            stack.enter_context(contextlib.closing(
                Host(dice.domain(), f"{prefix}{number}", folder, folder / f"{role}.log")))
            for role, number in zip(("client", "server"), dice.sample(range(2, 250), 2))]
        (folder / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{host.address} {host.name}\n" for host in hosts))
        (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")

        client.start(f"{PUNCTUAL} python3 -IS {WIRE} {link.delay} {link.loss} {link.hold} "
                     f"{int(link.offload)}")
        wait_until(lambda: "far:" in (client.proc / "net/dev").read_text(), "the wire")
        client.give_device("far", server)
        _configure(client, "near", server, link)
        _configure(server, "far", client, link)

        tap, device = (server, "far") if link.tap_at_server else (client, "near")
        # Each frame takes a whole snapshot's room in the buffer.
        tap.start(f"tcpdump -i {device} -Z root -U --immediate-mode -s 1514 -B 8192 "
                  "-w capture.pcap tcp or udp")
        wait_until((folder / "capture.pcap").exists, "tcpdump")
        yield client, server
        time.sleep(0.3 + 4 * (link.delay + link.hold))
