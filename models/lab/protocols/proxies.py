"""TLS that does not open as usual: after a PROXY header or CONNECT, or with a long chain."""

import dataclasses
import ipaddress
import struct

from ..certificates import write_chain
from ..dice import Dice
from ..run import Run, pairings
from . import apps, web
from .web_servers import nginx

PROXY_PORT = 3128
CRLF = "\r\n"


def nginx_long_chain(run: Run) -> None:
    """4 to 7 kB of certificates, so that the first flight fills four or five segments."""
    wanted, seed = run.dice.randint(4000, 7000), run.dice.token(8, 8)
    write_chain(Dice(seed), run.server.name, run.folder)
    plain = (run.folder / "chain.pem").stat().st_size * 72 // 100  # less its Base64
    write_chain(Dice(seed), run.server.name, run.folder, max(wanted - plain, 0))
    nginx(run)


def nginx_behind_balancer(run: Run) -> None:
    nginx(run, "proxy_protocol")


def tinyproxy(run: Run) -> None:
    nginx(dataclasses.replace(run, port=443))
    run.write("tinyproxy.conf", f"Port {run.port}\nListen {run.server.address}\nLogLevel Error")
    run.serve("tinyproxy -d -c tinyproxy.conf")


def _proxy_header(run: Run, version: int) -> bytes:
    dice, ipv6 = run.dice, run.link.ipv6
    source = ipaddress.ip_address(f"2001:db8:{dice.getrandbits(16):x}::{dice.getrandbits(16):x}"
                                  if ipv6 else f"203.0.113.{dice.size(1, 250)}")
    port = dice.randint(1024, 65535)
    if version == 1:
        return f"PROXY TCP{source.version} {source} {run.server.address} {port} 443\r\n".encode()
    padding = dice.choice([0, 0, dice.size(4, 90)])  # stands for what cloud balancers add
    body = (source.packed + ipaddress.ip_address(run.server.address).packed
            + struct.pack("!HH", port, 443)
            + (struct.pack("!BH", 4, padding) + bytes(padding) if padding else b""))
    return (b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", 0x21, 0x21 if ipv6 else 0x11, len(body))
            + body)


def _fetch_after(run: Run, openings: list[bytes], answered: bool) -> None:
    dice = run.dice
    visits = [(opening, dice.pick("TLSv1_2", "TLSv1_3", "TLSv1_3"),
               f"GET /{dice.choice(run.paths)} HTTP/1.0\r\nX: {dice.token(9, 900)}\r\n\r\n")
              for opening in openings]
    run.client.call(run.python(f"""
        import socket, ssl
        for opening, version, request in {visits}:
            tls = ssl._create_unverified_context()
            tls.maximum_version = ssl.TLSVersion[version]
            plain = socket.create_connection(({run.server.name!r}, {run.port}))
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, {dice.chance(0.7)})
            plain.sendall(opening)
            answer = b""
            while {answered} and not answer.endswith(b"\\r\\n\\r\\n"):
                answer += plain.recv(1) or b"\\r\\n"
            with tls.wrap_socket(plain, server_hostname={run.server.name!r}) as secure:
                secure.sendall(request.encode()), secure.makefile("rb").read()"""))


def python_proxy_header(run: Run) -> None:
    version = run.dice.choice([1, 2, 2])
    _fetch_after(run, [_proxy_header(run, version) for _ in range(6)], answered=False)


def python_connect(run: Run) -> None:
    dice, target = run.dice, f"{run.server.name}:443"
    _fetch_after(run, [
        (f"CONNECT {target} HTTP/1.1\r\n{dice.maybe(f'Host: {target}' + CRLF, 0.8)}"
         f"{dice.maybe(f'User-Agent: {dice.token(10, 250)}' + CRLF, 0.7)}\r\n").encode()
        for _ in range(6)], answered=True)


def _curl(run: Run, options: str) -> None:
    dice = run.dice
    run.client.call(f"curl -sSk {options} {dice.maybe('--tls-max 1.2', 0.25)} -o /dev/null "
                    f"{dice.maybe('--http1.1', 0.3)} "
                    f"https://{run.server.name}/{dice.choice(run.paths)}")


def curl_proxy_header(run: Run) -> None:
    _curl(run, "--haproxy-protocol")


def curl_connect(run: Run) -> None:
    _curl(run, f"-x {run.endpoint} {run.dice.maybe(f'-U lab:{run.dice.token(6, 30)}', 0.3)}")


SCENARIOS = [
    *pairings("tls", 443, [python_proxy_header], [nginx_behind_balancer], visits=1, runs=18),
    *pairings("tls", 443, [curl_proxy_header], [nginx_behind_balancer], visits=4, runs=10),
    *pairings("tls", PROXY_PORT, [python_connect], [tinyproxy], visits=1, runs=14),
    *pairings("tls", PROXY_PORT, [curl_connect], [tinyproxy], visits=4, runs=12),
    *pairings("tls", 443, [web.http_client, apps.boringssl], [nginx_long_chain], visits=3, runs=14),
]
