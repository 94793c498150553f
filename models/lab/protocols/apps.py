"""Clients of tls and http that behave as phones, browsers and devices do."""

import json

from ..run import Run, pairings
from . import tls_servers as servers
from . import web
from .web_servers import caddy, gnutls, nginx


def _request(run: Run) -> str:
    dice = run.dice
    return (f"GET /{dice.choice(run.paths or ['ok'])} HTTP/1.1\r\nHost: {run.server.name}\r\n"
            f"Cookie: {dice.token(30, 1500)}\r\nConnection: close\r\n\r\n")


def _speak(run: Run, command: str) -> None:
    """Sends a request, or like a browser's spare connection none, and waits a little."""
    run.client.call(f"(cat; sleep {0.15 + 8 * run.link.delay:.2f}) | {command} >/dev/null",
                    run.dice.maybe(_request(run), 0.85), seconds=2)


def boringssl(run: Run) -> None:
    """The stack of Android and Chrome."""
    dice = run.dice
    session = run.folder / "session"
    resume = session.exists() and session.stat().st_size and dice.chance(0.7)
    options = [dice.maybe("-grease"), dice.maybe("-false-start", 0.7),
               dice.maybe("-ech-grease", 0.2),
               dice.maybe("-max-version tls1.2", 0.4), dice.maybe("-alpn-protos http/1.1", 0.7),
               dice.maybe("-ocsp-stapling -signed-certificate-timestamps", 0.7),
               dice.maybe("-root-certs /etc/ssl/certs/ca-certificates.crt", 0.08),
               f"-session-in last {dice.maybe('-early-data @request')}" if resume else ""]
    if resume:
        session.replace(run.folder / "last")  # the tool empties its output before it reads
    run.write("request", _request(run))
    _speak(run, f"bssl-tool client -connect {run.endpoint} -server-name {run.server.name} "
                f"-session-out session {' '.join(options)}")


def nss(run: Run) -> None:
    """The stack of Firefox. Without -o it rejects the lab's certificate."""
    dice = run.dice
    version = dice.pick("tls1.0", "tls1.2", "tls1.2", "tls1.3", "tls1.3", "tls1.3")
    options = [dice.maybe("-o", 0.9), dice.maybe("-u"), dice.maybe("-g"), dice.maybe("-T"),
               dice.maybe("-e"), dice.maybe("-G")]
    run.write("request", _request(run))
    run.client.call(f"tstclnt -D -h {run.server.name} -p {run.port} -V tls1.0:{version} -A request "
                    f"{' '.join(options)} >/dev/null", seconds=0.6 + 8 * run.link.delay)


def gnutls_cli(run: Run) -> None:
    """With the one cipher or few of a device, and at times its certificate."""
    dice = run.dice
    version = dice.pick("1.0", "1.1", "1.2", "1.2", "1.2", "1.2")
    few = (f"NONE:+VERS-TLS{version}:+{dice.pick('AES-128-CBC', 'AES-256-CBC:+AES-128-GCM')}:+SHA1:"
           f"+AEAD:+{dice.pick('RSA:+ECDHE-ECDSA', 'ECDHE-RSA:+ECDHE-ECDSA')}:+GROUP-SECP256R1:"
           "+SIGN-RSA-SHA256:+SIGN-ECDSA-SHA256")
    options = [dice.maybe("--insecure", 0.9), dice.maybe("--disable-sni", 0.3),
               dice.maybe("--noticket"), dice.maybe("--resume", 0.3),
               dice.maybe("--x509certfile chain.pem --x509keyfile key.pem")]
    _speak(run, f"gnutls-cli --priority {dice.pick('NORMAL', few, few)} {' '.join(options)} "
                f"-p {run.port} {run.server.name}")


def botan(run: Run) -> None:
    _speak(run, f"botan tls_client {run.server.name} --port={run.port} --skip-system-cert-store "
                f"--trusted-cas=. {run.dice.maybe('--next-protocols=http/1.1')}")


def _call(run: Run) -> dict[str, object]:
    dice = run.dice
    headers = {"User-Agent": dice.token(20, 160), "Accept-Encoding": "gzip"}
    if dice.chance(0.6):
        headers |= {"Cookie": dice.token(60, 2000), "Referer": dice.token(30, 300)}
    body = dice.size(10, 6000) if dice.chance(0.3) else 0
    return {"path": f"/{dice.choice(run.paths + ['ping', 'moved'])}"
                    + dice.maybe(f"?{dice.token(10, 900)}", 0.4),
            "method": "POST" if body else dice.pick(*["GET"] * 9, "HEAD"), "body": body,
            "headFirst": dice.chance(0.6), "headers": headers | {"Content-Length": str(body)}}


def node(run: Run) -> None:
    """Several connections, each kept alive for a few calls, with sessions resumed between them."""
    dice = run.dice
    connections = [[_call(run) for _ in range(dice.choice([1, 1, 1, 2, 3, 5]))] for _ in range(8)]
    ciphers = dice.pick("DEFAULT", "ECDHE+AESGCM:ECDHE+CHACHA20", "AES128-SHA:ECDHE+AES128")
    run.write("client.js", f"""
        const web = require('{'https' if run.label == 'tls' else 'http'}');
        const agent = new web.Agent({{keepAlive: true, rejectUnauthorized: false,
          maxVersion: 'TLSv1.{dice.pick('2', '3')}', maxCachedSessions: {dice.choice([0, 9])},
          ciphers: '{ciphers}:TLS_AES_128_GCM_SHA256'}});
        const send = call => new Promise(done => {{
          const ask = web.request({{...call, agent, host: '{run.server.name}'}},
                                  answer => answer.resume().on('close', done)).on('error', done);
          const finish = () => ask.end(Buffer.alloc(call.body, 'x'));
          if (!call.headFirst) return finish();
          ask.flushHeaders(), setTimeout(finish, {3 + 2500 * run.link.delay:.0f});
        }});
        (async () => {{
          for (const calls of {json.dumps(connections)}) {{
            for (const call of calls) await send(call);
            agent.destroy(), await new Promise(done => setTimeout(done, 5));
          }}
        }})();""")
    run.client.call("node client.js", seconds=8)


def ocsp_responder(run: Run) -> None:
    (run.folder / "index").touch()
    run.serve(f"openssl ocsp -port {run.port} -index index -CA ca.pem -rsigner chain.pem "
              f"-rkey key.pem {run.dice.maybe('-resp_no_certs', 0.7)} -ignore_err")


def ocsp(run: Run) -> None:
    run.client.call(f"openssl ocsp -issuer ca.pem -serial {run.dice.getrandbits(120)} -noverify "
                    f"{run.dice.maybe('-no_nonce')} -url http://{run.server.name}/", seconds=2)


def websocket_echo(run: Run) -> None:
    run.serve(run.python(f"""
        import asyncio, websockets
        async def echo(socket):
            async for message in socket:
                await socket.send(message[:{run.dice.size(10, 900)}])
        async def main():
            await websockets.serve(echo, {run.server.address!r}, {run.port})
            await asyncio.Future()
        asyncio.run(main())"""))


def websocket(run: Run) -> None:
    dice = run.dice
    talks = [(dice.token(2, 200), [dice.token(5, 600) for _ in range(3)]) for _ in range(4)]
    run.client.call(run.python(f"""
        import asyncio, websockets
        async def main():
            for path, messages in {talks}:
                async with websockets.connect("ws://{run.server.name}/" + path) as socket:
                    for message in messages:
                        await socket.send(message), await socket.recv()
        asyncio.run(main())"""))


STACKS = [servers.apache, servers.haproxy, servers.mbedtls, servers.s_server]

SCENARIOS = [
    *pairings("tls", 443, [boringssl], [nginx], visits=6, runs=36),
    *pairings("tls", 443, [boringssl], [*STACKS, caddy, gnutls], visits=6, runs=12),
    *pairings("tls", 443, [nss, gnutls_cli], [*STACKS, nginx], visits=5, runs=6),
    *pairings("tls", 443, [botan], [nginx], visits=4, runs=6),
    *pairings("tls", 443, [web.curl], [servers.apache, servers.haproxy, servers.mbedtls,
                                       servers.wolfssl], visits=6, runs=6),
    *pairings("tls", 443, [boringssl, web.curl], [servers.mute], visits=3, runs=3),
    *pairings("tls", 443, [node], [servers.node_api, servers.apache, servers.mbedtls],
              visits=1, runs=12),
    *pairings("http", 80, [node], [servers.node_api], visits=1, runs=48),
    *pairings("http", 80, [node], [servers.apache, servers.haproxy, nginx], visits=1, runs=12),
    *pairings("http", 80, [web.curl], [servers.node_api, servers.apache], visits=8, runs=8),
    *pairings("http", 80, [ocsp], [ocsp_responder], visits=4, runs=6),
    *pairings("http", 80, [websocket], [websocket_echo], visits=1, runs=8),
]
