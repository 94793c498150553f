"""OpenVPN with each kind of control-channel protection, and WireGuard."""

from ..host import Host
from ..run import Run, pairings


def openvpn_settings(run: Run) -> None:
    dice = run.dice
    protection = dice.pick("", "tls-auth shared.key", "tls-auth shared.key", "tls-crypt shared.key")
    run.server.prepare("openvpn --genkey secret shared.key")
    run.paths.append(dice.pick("udp", "udp", "tcp"))
    run.write("openvpn.conf", f"""
        dev tun
        disable-dco
        ca ca.pem
        cert chain.pem
        key key.pem
        auth {dice.pick('SHA1', 'SHA1', 'SHA256', 'SHA512')}
        tls-version-max {dice.pick('1.2', '1.3')}
        {protection}""")


def openvpn_server(run: Run) -> None:
    openvpn_settings(run)
    run.serve(f"openvpn --config openvpn.conf --proto {run.paths[0]}{'6' * run.link.ipv6} "
              "--server 198.51.100.0 255.255.255.0 --dh none --duplicate-cn")


def openvpn(run: Run) -> None:
    ciphers = run.dice.maybe("--tls-cipher ECDHE+AESGCM")
    run.client.call(f"openvpn --config openvpn.conf --client --nobind {ciphers} "
                    f"--remote {run.server.address} {run.port} {run.paths[0]}", seconds=1.5)


def openvpn_keyed(run: Run) -> None:
    """A key for each client, which lengthens the first packet, or a less common digest."""
    dice = run.dice
    run.server.prepare("openvpn --genkey secret shared.key; "
                       "openvpn --genkey tls-crypt-v2-server server.key; "
                       "openvpn --tls-crypt-v2 server.key --genkey tls-crypt-v2-client client.key")
    run.paths.append(dice.pick("udp", "udp", "tcp"))
    common = "dev tun\ndisable-dco\nca ca.pem\ncert chain.pem\nkey key.pem\n"
    digest = f"auth {dice.pick('MD5', 'SHA1', 'SHA384')}\ntls-auth shared.key"
    ours, theirs = dice.choice([("tls-crypt-v2 server.key", "tls-crypt-v2 client.key"),
                                (digest, digest)])
    run.write("server.conf", common + ours)
    run.write("openvpn.conf", common + theirs)
    run.serve(f"openvpn --config server.conf --proto {run.paths[0]}{'6' * run.link.ipv6} "
              "--server 198.51.100.0 255.255.255.0 --dh none --duplicate-cn")


def softether(run: Run) -> None:
    """A second server. Its certificate is its own, so the client gives up after seeing it."""
    run.paths.append(run.dice.pick("udp", "udp", "tcp"))
    run.write("password", "lab\nsecret")
    run.write("openvpn.conf", f"""
        dev tun
        disable-dco
        ca ca.pem
        auth-user-pass password
        tls-version-max {run.dice.pick('1.2', '1.3')}""")
    run.write("vpn_server.config", """
        declare root
        {
          declare DDnsClient
          {
            bool Disabled true
          }
          declare ListenerList
          {
            declare Listener0
            {
              bool Enabled true
              uint Port 1194
            }
          }
          declare ServerConfiguration
          {
            bool DisableNatTraversal true
            bool UseKeepConnect false
            string PortsUDP 1194
            string OpenVPN_UdpPortList 1194
          }
        }""")
    run.serve("mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/log; mkdir /run/softether; "
              "ln -s $PWD /var/lib/softether; cp /usr/libexec/softether/vpnserver/* .; "
              "./vpnserver execsvc")


def _wireguard(run: Run, host: Host, own: int, options: str) -> None:
    host.prepare(f"""
        wireguard-go wg0 2>/dev/null
        wg set wg0 private-key {own}.key {options} peer $(wg pubkey <{3 - own}.key) \\
          allowed-ips 198.51.100.{3 - own}
        ip address add 198.51.100.{own}/24 dev wg0
        ip link set wg0 up mtu {min(run.link.mtu, 1500) - 80}""")


def wireguard_server(run: Run) -> None:
    run.server.prepare("umask 077; wg genkey >1.key; wg genkey >2.key")
    _wireguard(run, run.server, 1, f"listen-port {run.port}")
    _wireguard(run, run.client, 2, "")
    run.write("site/page", run.dice.text(100, 9000))
    run.server.serve("busybox httpd -f -h site", 80)


def wireguard(run: Run) -> None:
    """A new port starts a new flow: with a handshake, or in mid-session as when a peer roams."""
    dice = run.dice
    peer = "peer $(wg pubkey <1.key)"
    inside = dice.pick(f"busybox ping -c 4 -i 0.05 -W 1 -s {dice.size(16, 1200)} 198.51.100.1",
                       f"curl -m 2 -so /dev/null 198.51.100.1/page?{dice.token(1, 900)}")
    run.client.call(f"""
        {dice.maybe(f'wg set wg0 {peer} remove', 0.75)}
        wg set wg0 listen-port {dice.randint(10_000, 50_000)} {peer} endpoint {run.endpoint} \\
          allowed-ips 198.51.100.1 persistent-keepalive {dice.pick('off', '25')}
        {inside}; sleep 0.2""")


SCENARIOS = [
    *pairings("openvpn", 1194, [openvpn], [openvpn_keyed, softether], visits=3, runs=18),
    *pairings("openvpn", 1194, [openvpn], [openvpn_server], visits=3, runs=130),
    *pairings("wireguard", 51820, [wireguard], [wireguard_server], visits=6, runs=80),
]
