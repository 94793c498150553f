"""WireGuard, OpenVPN and IPsec with traffic inside: transfers, pings, browsing and typing."""

from ..host import Host
from ..programs.chatter import PORT as CHATTER_PORT
from ..run import PROGRAMS, Run, ipv4_only, pairings
from . import vpn

INSIDE = "198.51.100.1"
CHATTER = f"python3 -IS {PROGRAMS}/chatter.py"


def _serve_inside(run: Run) -> None:
    run.server.serve(CHATTER, CHATTER_PORT)
    if run.dice.chance(0.5):
        run.limit_rate(500, 30_000)


def _use(run: Run) -> None:
    dice = run.dice
    if dice.chance(0.15):  # not at the pace of a call, which nothing could tell from one
        run.client.call(f"busybox ping -q -c 90 -s {dice.pick('56', str(dice.size(16, 1300)))} "
                        f"{dice.pick('-i 0.002', '-i 0.2', '-i 0.3')} {INSIDE}", seconds=12)
        return
    bulk, pause = dice.size(150_000, 700_000), dice.size(30, 250) / 1000
    exchanges = dice.choice([
        [(0.0, 200, bulk)], [(0.0, bulk, 200)],
        [(dice.pause(pause), 28, dice.size(36, 3000) if dice.chance(0.15) else 36)
         for _ in range(80)],
        [(dice.pause(pause), dice.size(60, 1500), dice.size(100, 40_000)) for _ in range(40)],
        [(dice.pause(pause), dice.size(30, 600), dice.size(30, 1500)) for _ in range(80)],
        [(dice.uniform(0.5, 1.5), 500, dice.size(20_000, 120_000)) for _ in range(6)]])
    run.client.call(f"{CHATTER} {INSIDE}", "".join("%f %d %d\n" % line for line in exchanges),
                    seconds=10)


def wireguard_server(run: Run) -> None:
    vpn.wireguard_server(run)
    _serve_inside(run)


def wireguard_busy(run: Run) -> None:
    peer = "peer $(wg pubkey <1.key)"
    run.client.prepare(f"""
        wg set wg0 {peer} remove
        wg set wg0 listen-port {run.dice.randint(10_000, 50_000)} {peer} endpoint {run.endpoint} \\
          allowed-ips {INSIDE}""")
    _use(run)


def openvpn_server(run: Run) -> None:
    vpn.openvpn_settings(run)
    cipher = run.dice.pick("AES-256-GCM", "AES-128-GCM", "CHACHA20-POLY1305", "AES-256-CBC")
    run.paths.append(f"openvpn --config openvpn.conf --data-ciphers {cipher}")
    run.serve(f"{run.paths[-1]} --proto udp{'6' * run.link.ipv6} "
              "--server 198.51.100.0 255.255.255.0 --dh none --duplicate-cn")
    _serve_inside(run)


def openvpn_busy(run: Run) -> None:
    run.client.start(f"{run.paths[-1]} --client --nobind --writepid /run/pid "
                     f"--remote {run.server.address} {run.port} udp")
    if run.client.call("until grep -q tun /proc/net/route; do sleep 0.2; done", seconds=8):
        _use(run)
    run.client.call("kill $(cat /run/pid); sleep 0.3")


def _charon(run: Run, host: Host, ports: str, connection: str, child: str) -> None:
    """Its ESP is in user space, which every kernel allows, and always in UDP."""
    settings = run.write(f"{host.name}.conf", f"""
        charon {{
          load = random nonce openssl kdf hmac kernel-libipsec kernel-netlink socket-default vici
          {ports}
        }}
        swanctl {{
          load = random
        }}""")
    tunnel = run.write(f"{host.name}.swanctl", f"""
        connections {{ lab {{
          {connection}
          encap = yes
          mobike = no
          proposals = aes128-sha256-x25519
          local {{ auth = psk
          }}
          remote {{ auth = psk
          }}
          children {{ lab {{
            {child}
            esp_proposals = {run.paths[0]}
          }} }}
        }} }}
        secrets {{ ike {{ secret = secret
        }} }}""")
    host.start(f"STRONGSWAN_CONF={settings} /usr/lib/ipsec/charon")
    host.prepare("until [ -S /run/charon.vici ]; do sleep 0.1; done; "
                 f"STRONGSWAN_CONF={settings} swanctl --load-all --file {tunnel}")


def strongswan(run: Run) -> None:
    run.paths.append(run.dice.pick("aes128gcm16", "aes256-sha256", "aes128-sha1", "aes256-sha512"))
    run.server.prepare(f"ip address add {INSIDE} dev lo")
    _charon(run, run.server, "", "unique = replace",
            f"local_ts = {INSIDE}\nremote_ts = 198.51.100.0/24")
    _serve_inside(run)


@ipv4_only
def strongswan_busy(run: Run) -> None:
    own = f"198.51.100.{run.dice.randint(2, 250)}"
    run.client.prepare(f"ip address replace {own} dev lo")
    _charon(run, run.client, "port = 0\nport_nat_t = 0", f"remote_addrs = {run.server.address}",
            f"local_ts = {own}\nremote_ts = {INSIDE}")
    if run.client.call(f"STRONGSWAN_CONF={run.client.name}.conf swanctl --initiate --child lab"):
        _use(run)
    run.client.call("kill $(cat /run/charon.pid); while [ -e /run/charon.pid ]; do sleep 0.1; "
                    "done; rm -f /run/charon.vici")


SCENARIOS = [
    *pairings("wireguard", 51820, [wireguard_busy], [wireguard_server], visits=4, runs=24),
    *pairings("openvpn", 1194, [openvpn_busy], [openvpn_server], visits=3, runs=20),
    *pairings("ipsec", 4500, [strongswan_busy], [strongswan], visits=3, runs=18),
]
