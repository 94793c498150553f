"""More servers of tls and http: other stacks, which cut their answers into other segments."""

import json

from ..run import Run
from .web_servers import publish


def apache(run: Run) -> None:
    publish(run)
    dice = run.dice
    modules = "mpm_event authz_core alias headers mime ssl socache_shmcb http2".split()
    config = run.write("apache.conf", "\n".join([
        *(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so" for name in modules),
        f"ServerName {run.server.name}", f"Listen {run.endpoint}", "User nobody", "Group nogroup",
        "PidFile /run/pid", "ErrorLog /run/log", "TypesConfig /etc/mime.types", "StartServers 1",
        f"DocumentRoot {run.folder}/site", "Redirect 204 /ping", "Redirect 301 /moved /ok",
        f"Header always set Set-Cookie {dice.token(10, 500)}",
        f"KeepAlive {dice.pick('On', 'On', 'Off')}", dice.maybe("Protocols h2 http/1.1"),
        f"SSLEngine {'on' if run.label == 'tls' else 'off'}", "SSLSessionCache shmcb:/run/cache",
        "SSLCertificateFile chain.pem", "SSLCertificateKeyFile key.pem",
        f"SSLProtocol all {dice.maybe('-TLSv1.3', 0.6)}", "SSLCipherSuite ALL:@SECLEVEL=0",
        f"SSLSessionTickets {dice.pick('on', 'off')}"]))
    run.serve(f"apache2 -DFOREGROUND -d {run.folder} -f {config}")


def haproxy(run: Run) -> None:
    dice = run.dice
    run.write("body", dice.text(2, 9000))
    options = [dice.maybe("alpn h2,http/1.1"), dice.maybe("allow-0rtt"),
               dice.maybe("no-tls-tickets", 0.3), dice.maybe("curves P-256", 0.3),
               dice.maybe("ssl-max-ver TLSv1.2"), dice.maybe("verify optional ca-file ca.pem", 0.2)]
    secure = f"ssl crt both.pem {' '.join(options)}" if run.label == "tls" else ""
    run.write("haproxy.cfg", f"""
        global
          nbthread 1
          maxconn 50
        frontend lab
          mode http
          timeout client 5s
          bind {run.server.address}:{run.port} {secure}
          http-request return status 204 if {{ path /ping }}
          http-request redirect location /ok?{dice.token(4, 300)} if {{ path /moved }}
          http-request return content-type text/plain file body hdr X-Id {dice.token(4, 400)}""")
    run.serve("cat chain.pem key.pem >both.pem; haproxy -f haproxy.cfg")


def _lighttpd(run: Run, library: str) -> None:
    publish(run)
    run.write("lighttpd.conf", f"""
        server.modules = ("mod_{library}")
        server.document-root = "{run.folder}/site"
        server.bind = "{run.server.literal}"
        server.port = {run.port}
        ssl.engine = "enable"
        ssl.pemfile = "chain.pem"
        ssl.privkey = "key.pem\"""")
    run.serve("lighttpd -D -f lighttpd.conf")


def mbedtls(run: Run) -> None:
    _lighttpd(run, "mbedtls")


def wolfssl(run: Run) -> None:
    _lighttpd(run, "wolfssl")


def s_server(run: Run) -> None:
    """Takes old versions, staples a status, asks for a certificate, or for a second hello."""
    dice = run.dice
    (run.folder / "index").touch()
    run.server.prepare("openssl ocsp -index index -CA ca.pem -rsigner chain.pem -rkey key.pem "
                       f"{dice.maybe('-resp_no_certs')} -issuer ca.pem -serial 1 -respout status")
    options = [dice.maybe("-no_tls1_3", 0.6), dice.maybe("-status_file status"),
               dice.maybe("-verify 3", 0.2), dice.maybe("-groups P-384:P-256", 0.3),
               dice.maybe("-no_ticket", 0.3), dice.maybe("-cert_chain chain.pem", 0.8)]
    run.serve(f"openssl s_server -quiet -www -accept {run.endpoint} -cert chain.pem -key key.pem "
              f"-cipher ALL:@SECLEVEL=0 {' '.join(options)}")


def mute(run: Run) -> None:
    """Takes the connection and says nothing, as a server does under load or behind a filter."""
    run.serve(f"socat -u -T 0.4 TCP6-LISTEN:{run.port},fork /dev/null")


def node_api(run: Run) -> None:
    """An app's back end: empty, short, chunked and long answers, with the head alone or not."""
    dice = run.dice
    run.paths += [dice.words(6, "/") for _ in range(16)]
    answers = {f"/{path}": [
        dice.choice([200] * 8 + [204, 302, 304, 403, 404]), dice.size(2, 60_000), dice.chance(0.3),
        dice.chance(0.6), {f"X-{dice.word()}": dice.token(8, 200) for _ in range(dice.size(1, 12))}]
        for path in run.paths}
    run.write("server.js", f"""
        const read = require('fs').readFileSync, answers = {json.dumps(answers)};
        const options = {{key: read('key.pem'), cert: read('chain.pem'), minVersion: 'TLSv1',
          maxVersion: 'TLSv1.{dice.pick('2', '3')}', ciphers: 'ALL:@SECLEVEL=0'}};
        require('{'https' if run.label == 'tls' else 'http'}').createServer(options, (ask, out) =>
          ask.resume().on('end', () => {{
            const [status, size, headFirst, sized, headers] =
                answers[ask.url.split('?')[0]] ?? [204, 0, false, false, {{}}];
            out.writeHead(status, sized ? {{...headers, 'Content-Length': size}} : headers);
            if (headFirst) out.flushHeaders();
            setTimeout(() => out.end(Buffer.alloc(size, 'x')), 3);
          }})).listen({run.port});""")
    run.serve("node server.js")
