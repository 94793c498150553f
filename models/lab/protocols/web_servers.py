"""Servers of http, tls and quic. The run's label says which they speak."""

from ..run import Run


def publish(run: Run) -> None:
    for _ in range(12):
        path = f"{run.dice.words(4, '/')}.{run.dice.pick('html', 'js', 'json', 'png', 'txt')}"
        run.write(f"site/{path}", run.dice.text(20, 20_000))
        run.paths.append(path)


def _headers(run: Run) -> list[tuple[str, str]]:
    return [(f"X-{run.dice.word()}-{number}", run.dice.token(4, 200))
            for number in range(run.dice.size(1, 10) - 1)]


def datagram_size(run: Run) -> str:
    """Each QUIC stack pads its first datagrams to a size of its own; ngtcp2 takes any."""
    size = min(run.dice.choice([1200, 1232, 1250, 1280, 1330, 1350, 1357]), run.link.mtu - 48)
    return run.dice.maybe(f"--max-udp-payload-size={size}", 0.8)


def nginx(run: Run, listen: str = "") -> None:
    publish(run)
    dice = run.dice
    secure = f"ssl {dice.maybe('http2')}" if run.label == "tls" else ""
    config = run.write("nginx.conf", f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{
          include /etc/nginx/mime.types; access_log off; client_body_temp_path /run/body;
          gzip {dice.pick('on', 'off')}; gzip_types *; server_tokens {dice.pick('on', 'off')};
          sendfile {dice.pick('on', 'off')}; tcp_nopush {dice.pick('on', 'off')};
          keepalive_timeout {dice.pick('0', '60', '60')};
          ssl_certificate chain.pem; ssl_certificate_key key.pem;
          ssl_protocols TLSv1 TLSv1.2 {dice.maybe('TLSv1.3')}; ssl_ciphers ALL:@SECLEVEL=0;
          ssl_ecdh_curve {dice.pick('auto', 'auto', 'P-256', 'P-256:P-384')};
          ssl_session_tickets {dice.pick('on', 'off')}; ssl_session_cache shared:sessions:1m;
          ssl_buffer_size {dice.pick('4k', '16k')};
          server {{
            listen {run.endpoint} {secure} {listen}; root site; error_page 405 =200 $uri;
            {' '.join(f'add_header {name} {value};' for name, value in _headers(run))}
            location /ping {{ return 204; }}
            location /ok {{ return 200 {dice.token(2, 300)}; }}
            location /moved {{ return 302 /{run.paths[0]}; }}
          }}
        }}""")
    run.serve(f"nginx -e stderr -p . -c {config}")


def caddy(run: Run) -> None:
    publish(run)
    secure = run.label != "http"
    run.write("Caddyfile", f"""
        {{
          admin off
          auto_https off
          ocsp_stapling off
        }}
        {'https' if secure else 'http'}://:{run.port} {{
          {'tls chain.pem key.pem' if secure else ''}
          {run.dice.maybe('encode gzip')}
          header X-Request {run.dice.token(4, 600)}
          root * site
          file_server
        }}""")
    run.serve("caddy run")


def lighttpd(run: Run) -> None:
    publish(run)
    headers = ", ".join(f'"{name}" => "{value}"' for name, value in _headers(run))
    run.write("lighttpd.conf", f"""
        server.modules = ("mod_setenv", "mod_openssl")
        server.document-root = "{run.folder}/site"
        server.bind = "{run.server.literal}"
        server.port = {run.port}
        setenv.add-response-header = ({headers})
        ssl.engine = "{'enable' if run.label == 'tls' else 'disable'}"
        ssl.pemfile = "chain.pem"
        ssl.privkey = "key.pem"
        ssl.openssl.ssl-conf-cmd = ("MaxProtocol" => "TLSv1.{run.dice.pick('2', '3')}")""")
    run.serve("lighttpd -D -f lighttpd.conf")


def busybox(run: Run) -> None:
    publish(run)
    run.serve(f"busybox httpd -f -h site -p {run.endpoint}")


def python(run: Run) -> None:
    publish(run)
    run.serve(f"python3 -m http.server -d site -b {run.server.address} {run.port} "
              f"--protocol HTTP/1.{run.dice.pick('0', '1')}")


def gnutls(run: Run) -> None:
    run.serve(f"gnutls-serv -q --http --disable-client-cert -p {run.port} --x509certfile chain.pem "
              f"--x509keyfile key.pem --priority NORMAL{run.dice.maybe(':-VERS-TLS1.3', 0.6)}")


def ngtcp2(run: Run) -> None:
    publish(run)
    dice = run.dice
    run.serve(f"gtlsserver -q -d site --max-gso-dgrams=1 {dice.maybe('--validate-addr', 0.2)} "
              f"{datagram_size(run)} {run.server.address} {run.port} key.pem chain.pem")
