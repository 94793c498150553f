"""Peers over TCP and µTP, plain and obfuscated, and their DHT.

They know of no router, no tracker and no node but the lab's own seed.
"""

import ipaddress

from ..run import Run, ipv4_only, pairings

TRACKER_PORT = 6969


def _publish(run: Run, sizes: tuple[int, int] = (9000, 60_000)) -> None:
    """Makes torrents whose tracker is a static page that names the seed."""
    peer = ipaddress.ip_address(run.server.address).packed + run.port.to_bytes(2, "big")
    key = b"6:peers6" if run.link.ipv6 else b"5:peers"
    answer = b"d8:intervali60e%s%d:%se" % (key, len(peer), peer)
    run.write("tracker/announce", "").write_bytes(answer)
    run.server.serve(f"busybox httpd -f -h tracker -p {TRACKER_PORT}", TRACKER_PORT)
    for number in range(4):
        run.write(f"seed/{number}", "").write_bytes(run.dice.randbytes(run.dice.size(*sizes)))
        run.server.prepare(f"mktorrent -l 15 -o {number}.torrent seed/{number} "
                           f"-a http://{run.server.literal}:{TRACKER_PORT}/announce >/dev/null")


def _libtorrent(run: Run, address: str, port: int, folder: str, nodes: str) -> str:
    utp = run.dice.chance(0.5) or folder == "seed"
    return run.python(f"""
        import glob, libtorrent, time
        session = libtorrent.session(dict(
            listen_interfaces="{address}:{port}", dht_bootstrap_nodes="{nodes}",
            enable_dht={folder == 'seed' or bool(nodes)}, enable_lsd=False, enable_upnp=False,
            enable_natpmp=False, enable_outgoing_utp={utp}, allow_multiple_connections_per_ip=True,
            out_enc_policy={run.dice.choice([0, 1, 2, 2])}, active_downloads=9, active_seeds=9))
        for name in glob.glob("*.torrent"):
            torrent = libtorrent.torrent_info(name)
            session.add_torrent(dict(ti=torrent, save_path="{folder}", flags=0))
        time.sleep(600)""")


def _aria2(run: Run, port: int, folder: str, options: str) -> str:
    return (f"aria2c -q -V -d {folder} --listen-port={port} --dht-listen-port={port} "
            f"--bt-enable-lpd=false --seed-ratio=0 --dht-file-path={folder}/dht {options} "
            "*.torrent")


def _transmission(run: Run, port: int, folder: str, options: str) -> str:
    return (f"mkdir -p {folder}/watch; cp *.torrent {folder}/watch; exec transmission-daemon -f "
            f"-g {folder}/config -c {folder}/watch -w {folder} -P {port} --no-dht --no-lpd "
            f"--no-portmap {options}")


def _serve_with_libtorrent(run: Run) -> None:
    run.serve(_libtorrent(run, run.server.literal, run.port, "seed", nodes=""))


def _serve_with_transmission(run: Run) -> None:
    run.serve(_transmission(run, run.port, "seed", "--utp --encryption-tolerated"))


def libtorrent_seed(run: Run) -> None:
    _publish(run)
    _serve_with_libtorrent(run)


def aria2_seed(run: Run) -> None:
    _publish(run)
    run.serve(_aria2(run, run.port, "seed", "--enable-dht"))


def transmission_seed(run: Run) -> None:
    _publish(run)
    _serve_with_transmission(run)


def _publish_more(run: Run) -> None:
    _publish(run, (120_000, 600_000))
    if run.dice.chance(0.7):
        run.limit_rate(300, 20_000)


def libtorrent_library(run: Run) -> None:
    _publish_more(run)
    _serve_with_libtorrent(run)


def transmission_library(run: Run) -> None:
    _publish_more(run)
    _serve_with_transmission(run)


def _visitor(run: Run) -> tuple[int, str]:
    port = run.dice.randint(10_000, 30_000)
    return port, f"peer{port}"


def libtorrent(run: Run) -> None:
    nodes = run.dice.maybe(run.endpoint, 0.4)
    run.client.call(_libtorrent(run, run.client.literal, *_visitor(run), nodes), seconds=5)


def aria2(run: Run) -> None:
    dht = run.dice.pick("--enable-dht=false", f"--dht-entry-point={run.endpoint}")
    crypto = run.dice.maybe("--bt-force-encryption")
    run.client.call(_aria2(run, *_visitor(run), f"{dht} {crypto}"), seconds=4)


def transmission(run: Run) -> None:
    options = (f"{run.dice.pick('--utp', '--no-utp')} "
               f"--encryption-{run.dice.pick('preferred', 'tolerated')}")
    run.client.call(_transmission(run, *_visitor(run), options), seconds=8)


def libtorrent_utp(run: Run) -> None:
    """A few peers, each with a torrent of its own, and some with a limit on their rate."""
    dice = run.dice
    peers = [(*_visitor(run), dice.choice([0, dice.size(8000, 200_000)]), dice.choice([0, 1, 2]))
             for _ in range(4)]
    run.client.call(run.python(f"""
        import libtorrent, time
        sessions = []
        time.sleep(2)  # the seed checks its files
        for number, (port, folder, rate, policy) in enumerate({peers}):
            sessions.append(libtorrent.session(dict(
                listen_interfaces="{run.client.literal}:%d" % port, enable_dht=False,
                enable_lsd=False, enable_upnp=False, enable_natpmp=False, out_enc_policy=policy,
                enable_outgoing_tcp=False, min_reconnect_time=1)))
            torrent = sessions[-1].add_torrent(dict(
                ti=libtorrent.torrent_info("%d.torrent" % number), save_path=folder, flags=0))
            torrent.set_download_limit(rate)
        time.sleep(600)"""), seconds=26)


@ipv4_only
def transmission_utp(run: Run) -> None:
    run.client.call(_transmission(run, *_visitor(run), "--utp"), seconds=26)


SCENARIOS = [
    *pairings("bittorrent", 6881, [libtorrent_utp], [libtorrent_library, transmission_library],
              visits=1, runs=20),
    *pairings("bittorrent", 6881, [transmission_utp], [libtorrent_library], visits=2, runs=8),
    *pairings("bittorrent", 6881, [libtorrent, transmission], [libtorrent_seed, transmission_seed],
              visits=4, runs=110),
    *pairings("bittorrent", 6881, [libtorrent, transmission], [aria2_seed], visits=4, runs=10),
    *pairings("bittorrent", 6881, [aria2], [libtorrent_seed, aria2_seed, transmission_seed],
              visits=4, runs=10),
]
