"""Servers of http, tls and quic. The run's label says which they speak."""

from ..run import Run


def _publish(run: Run) -> None:
    for _ in range(12):
        path = f"{run.dice.words(4, '/')}.{run.dice.pick('html', 'js', 'json', 'png', 'txt')}"
        run.write(f"site/{path}", run.dice.text(20, 20_000))
        run.paths.append(path)


def _headers(run: Run) -> list[tuple[str, str]]:
    return [(f"X-{run.dice.word()}-{number}", run.dice.token(4, 200))
            for number in range(run.dice.size(1, 10) - 1)]


def nginx(run: Run) -> None:
    _publish(run)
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
          ssl_protocols TLSv1.2 {dice.maybe('TLSv1.3', 0.6)};
          ssl_session_tickets {dice.pick('on', 'off')}; ssl_session_cache shared:sessions:1m;
          ssl_buffer_size {dice.pick('4k', '16k')};
          server {{
            listen {run.endpoint} {secure}; root site; error_page 405 =200 $uri;
            {' '.join(f'add_header {name} {value};' for name, value in _headers(run))}
            location /ping {{ return 204; }}
            location /moved {{ return 302 /{run.paths[0]}; }}
          }}
        }}""")
    run.serve(f"nginx -e stderr -p . -c {config}")


def ngtcp2(run: Run) -> None:
    _publish(run)
    dice = run.dice
    run.serve(f"gtlsserver -q -d site --max-gso-dgrams=1 {dice.maybe('--validate-addr', 0.2)} "
              f"{dice.maybe('--no-pmtud')} {run.server.address} {run.port} key.pem chain.pem")
