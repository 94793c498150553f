"""Clients of http, tls and quic."""

from ..run import Program, Run, nobody, pairings
from . import web_servers as servers


def _url(run: Run) -> str:
    path = run.dice.choice(run.paths + ["ping", "ok", "ok", "moved", run.dice.word()])
    query = run.dice.maybe(f"?{run.dice.word()}={run.dice.token(2, 600)}", 0.4)
    return f"{'http' if run.label == 'http' else 'https'}://{run.server.name}/{path}{query}"


def _urls(run: Run) -> str:
    return " ".join(f"'{_url(run)}'" for _ in range(run.dice.choice([1, 1, 1, 2, 4])))


def _headers(run: Run, option: str) -> str:
    return " ".join(f"{option} 'X-{run.dice.word()}: {run.dice.token(4, 300)}'"
                    for _ in range(run.dice.size(1, 8) - 1))


def curl(run: Run) -> None:
    dice = run.dice
    options = [dice.maybe("--compressed"), dice.maybe("--http1.1", 0.3),
               dice.maybe("--tls-max 1.2", 0.25), dice.maybe("--data-binary @-", 0.2)]
    run.client.call(f"curl -sSkL {' '.join(options)} {_headers(run, '-H')} {_urls(run)} >/dev/null",
                    dice.text(10, 8000))


def wget(run: Run) -> None:
    post = run.dice.maybe(f"--post-data={run.dice.token(10, 3000)}", 0.2)
    run.client.call(f"wget -nv -t 1 -O /dev/null --no-check-certificate {post} "
                    f"{_headers(run, '--header')} {_urls(run)}")


def aria2(run: Run) -> None:
    run.client.call("aria2c -q -d downloads --check-certificate=false --async-dns=false "
                    f"{_headers(run, '--header')} '{_url(run)}'")


def urllib(run: Run) -> None:
    body = run.dice.choice([None, None, run.dice.token(10, 3000).encode()])
    run.client.call(run.python(f"""
        import ssl, urllib.request
        urllib.request.urlopen({_url(run)!r}, {body!r},
                               context=ssl.create_default_context(cafile="ca.pem")).read()"""))


def _requests(run: Run) -> list[tuple[str, str, bytes | None, dict[str, str]]]:
    dice = run.dice
    headers = {"User-Agent": dice.token(8, 150), "Cookie": dice.token(1, 1200)}
    bodies = [dice.token(10, 3000).encode() if dice.chance(0.3) else None
              for _ in range(dice.choice([1, 1, 1, 2, 3]))]
    return [("POST" if body else "GET", "/" + _url(run).split("/", 3)[3], body, headers)
            for body in bodies]


def http_client(run: Run) -> None:
    """An app's calls to its API, with the versions and ciphers of stacks old and new."""
    dice = run.dice
    version = dice.pick("1", "1_2", "1_2", "1_2", "1_3", "1_3")
    ciphers = dice.pick("ALL", "ECDHE+AES", "ECDHE+AESGCM:ECDHE+CHACHA20:AES128-SHA", "kRSA+AES")
    # OpenSSL 3.0 has no post-quantum key share; unknown protocols make a hello as long as one.
    filler = [dice.token(220, 250) for _ in range(6 * dice.chance(0.2))]
    protocols = ["http/1.1", *filler] if filler or dice.chance(0.5) else []
    run.client.call(run.python(f"""
        import contextlib, http.client, socket, ssl
        tls = ssl._create_unverified_context()
        tls.minimum_version = ssl.TLSVersion.TLSv1
        tls.maximum_version = ssl.TLSVersion.TLSv{version}
        tls.set_ciphers("{ciphers}:ECDHE-ECDSA-AES128-SHA:@SECLEVEL=0")
        tls.set_alpn_protocols({protocols})
        session = None
        for resume, requests in {[(dice.chance(0.4), _requests(run)) for _ in range(4)]}:
            web = http.client.HTTPConnection({run.server.name!r}, {run.port})
            web.connect()
            if {run.label == 'tls'}:
                web.sock = tls.wrap_socket(web.sock, server_hostname=web.host,
                                           session=session if resume else None)
            for request in requests:
                with contextlib.suppress(OSError):
                    web.auto_open = False
                    web.request(*request), web.getresponse().read()
                if not web.sock:
                    break
                session = getattr(web.sock, "session", None)
            web.close()"""))


def s_client(run: Run) -> None:
    """Short lists of ciphers and resumed sessions give the hellos of small and older stacks."""
    dice = run.dice
    ciphers = dice.pick("DEFAULT", "ECDHE+AESGCM", "ECDHE+AES", "ECDHE+AESGCM:ECDHE+CHACHA20:AES")
    resume = "-sess_in session" if (run.folder / "session").exists() and dice.chance(0.6) else ""
    version = "-tls1_2" if len(run.server.name) % 3 else ""  # the same for each visit
    run.client.call(f"openssl s_client -quiet -connect {run.server.name}:{run.port} {version} "
                    f"-cipher {ciphers} {dice.maybe('-no_ticket', 0.2)} {resume} -sess_out session "
                    f"{dice.maybe('-alpn http/1.1')} >/dev/null",
                    f"GET /{dice.token(2, 1500)} HTTP/1.0\r\n\r\n")


def _gtlsclient(run: Run) -> str:
    dice = run.dice
    options = [dice.maybe("--session-file=session --tp-file=transport"), servers.datagram_size(run),
               dice.maybe("--token-file=token"), f"--dcid={dice.randbytes(dice.size(8, 18)).hex()}"]
    return (f"gtlsclient -q --exit-on-all-streams-close {' '.join(options)} "
            f"--handshake-timeout={dice.size(900, 4000)}ms --timeout=2s "
            f"{run.server.name} {run.port} {_urls(run)}")


def ngtcp2(run: Run) -> None:
    run.client.call(_gtlsclient(run))


def ngtcp2_crowd(run: Run) -> None:
    run.client.call(" & ".join(_gtlsclient(run) for _ in range(10)) + "; wait")


def chromium(run: Run) -> None:
    """One page that fetches from many names, since each start of the browser is dear."""
    dice = run.dice
    fetches = [f"fetch('{_url(run).replace('://', f'://{dice.word()}.')}', {{mode: 'no-cors'}})"
               for _ in range(10)]
    quic = "--origin-to-force-quic-on=*" if run.label == "quic" else "--disable-quic"
    browse(run, "".join(f"await {fetch}.catch(() => 0);" for fetch in fetches),
           f"{quic} --host-resolver-rules='MAP *.{run.server.name} {run.server.literal}'")


def browse(run: Run, script: str, options: str = "", seconds: float = 60) -> None:
    """Returns soon after the script ends. The browser ends with its host."""
    page = run.write("page.html", f"""<script>
        const sleep = seconds => new Promise(done => setTimeout(done, 1000 * seconds));
        (async () => {{ {script} }})().catch(error => console.log(error.stack))
            .then(() => sleep(1)).then(() => console.log('script ended'))</script>""")
    run.client.call(f"""
        key=$(openssl pkey -in key.pem -pubout -outform der | openssl sha256 -binary | base64)
        (nice -n -5 chromium --headless --no-sandbox --disable-gpu --no-first-run --disable-sync \\
          --disable-background-networking --disable-component-update --user-data-dir=profile \\
          --ignore-certificate-errors-spki-list=$key --remote-debugging-port=0 \\
          --no-pings --enable-logging=stderr {options} {page} 2>&1 &) | sed -u '/script ended/q'""",
                    seconds=seconds)


LIGHT_SERVERS: list[Program] = [servers.nginx, servers.lighttpd, servers.busybox]

SCENARIOS = [
    *pairings("http", 80, [curl, wget], LIGHT_SERVERS, visits=8, runs=24),
    *pairings("http", 80, [aria2, urllib], LIGHT_SERVERS, visits=8, runs=4),
    *pairings("http", 80, [curl, wget, aria2, urllib], [servers.caddy, servers.python],
              visits=8, runs=4),
    *pairings("tls", 443, [curl, wget, s_client], [servers.nginx, servers.gnutls],
              visits=6, runs=30),
    *pairings("tls", 443, [curl, wget, s_client], [servers.caddy, servers.lighttpd],
              visits=6, runs=6),
    *pairings("tls", 443, [aria2, urllib],
              [servers.nginx, servers.caddy, servers.lighttpd, servers.gnutls], visits=6, runs=6),
    *pairings("http", 80, [http_client], [servers.nginx], visits=3, runs=160),
    *pairings("tls", 443, [http_client], [servers.nginx], visits=3, runs=360),
    *pairings("quic", 443, [ngtcp2], [servers.ngtcp2], visits=8, runs=120),
    *pairings("quic", 443, [ngtcp2], [servers.caddy], visits=8, runs=24),
    *pairings("quic", 443, [ngtcp2_crowd], [servers.ngtcp2], visits=4, runs=150),
    *pairings("quic", 443, [ngtcp2], [nobody], visits=4, runs=12),
    *pairings("http", 80, [chromium], [servers.nginx, servers.caddy], visits=1, runs=3),
    *pairings("tls", 443, [chromium], [servers.nginx, servers.caddy], visits=1, runs=6),
    *pairings("quic", 443, [chromium], [servers.ngtcp2, servers.caddy], visits=1, runs=6),
]
