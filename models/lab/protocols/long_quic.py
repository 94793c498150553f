"""QUIC connections that last: transfers, streams, and requests that come one by one."""

import json

from ..dice import Dice
from ..run import PROGRAMS, Run, pairings
from .web import browse
from .web_servers import datagram_size

FILES = 14  # from 100 bytes up, each about twice the size of the one before


def _publish(run: Run) -> None:
    for number in range(FILES):
        size = int(100 * 2 ** (number + run.dice.random()))
        run.write(f"site/{number}.bin", "").write_bytes(bytes(size))
    if run.dice.chance(0.65):
        run.limit_rate(400, 30_000)


def ngtcp2_files(run: Run) -> None:
    _publish(run)
    dice = run.dice
    run.serve(f"gtlsserver -q -d site --max-gso-dgrams={dice.pick('1', '1', '10')} "
              f"--cc={dice.pick('cubic', 'reno', 'bbr', 'bbr2')} {datagram_size(run)} "
              f"{dice.maybe('--no-pmtud')} {run.server.address} {run.port} key.pem chain.pem")


def caddy_app(run: Run) -> None:
    _publish(run)
    run.server.serve(f"python3 -IS {PROGRAMS}/trickle.py 8080 2>/dev/null", 8080)
    run.write("Caddyfile", f"""
        {{
          admin off
          auto_https off
          ocsp_stapling off
        }}
        https://:{run.port} {{
          tls chain.pem key.pem
          handle_path /slow/* {{
            reverse_proxy 127.0.0.1:8080 {{
              flush_interval -1
            }}
          }}
          root * site
          file_server
        }}""")
    run.serve("caddy run")


def _gtlsclient(run: Run, options: str, paths: list[str]) -> str:
    return (f"gtlsclient -q --exit-on-all-streams-close {datagram_size(run)} {options} "
            f"{run.dice.maybe('--no-pmtud')} {run.server.name} {run.port} "
            + " ".join(f"https://{run.server.name}/{path}" for path in paths))


def _large(dice: Dice) -> str:
    return f"{dice.randint(FILES - 4, FILES - 1)}.bin"


def ngtcp2_transfer(run: Run) -> None:
    """A download, an upload, or the many parts of a page."""
    dice = run.dice
    sink = "slow/1/20/900/1" if (run.folder / "Caddyfile").exists() else "0.bin"
    window = dice.maybe(f"--max-data={dice.size(20, 200)}K --max-window=0", 0.25)
    options, paths = dice.choice([
        (window, [_large(dice)]), (window, [_large(dice), f"{dice.randrange(FILES - 2)}.bin"]),
        (f"-m POST -d site/{_large(dice)}", [sink]),
        (f"-n {dice.size(40, 200)}", [f"{dice.randrange(FILES - 6)}.bin" for _ in range(20)])])
    run.client.call(_gtlsclient(run, options, paths), seconds=5)


def _slow_path(dice: Dice) -> str:
    """A feed of small events, or video in frames or in chunks."""
    low, high, pause = dice.choice([(20, dice.size(300, 3000), dice.size(30, 500)),
                                    (500, dice.size(3000, 15_000), dice.size(60, 400)),
                                    (15_000, dice.size(30_000, 150_000), dice.size(700, 2500))])
    return f"slow/{min(14_000 // pause, 150)}/{low}/{high}/{pause}"


def ngtcp2_stream(run: Run) -> None:
    run.client.call(" & ".join(_gtlsclient(run, "", [_slow_path(run.dice)]) for _ in range(4))
                    + "; wait", seconds=16)


def _habit(dice: Dice) -> list[tuple[float, int, int]]:
    """The requests of one connection: a pause, the file to fetch, and the bytes to send."""
    pause, files, upload, count = dice.choice([
        (dice.size(10, 400) / 1000, range(dice.randint(2, 7)), 0, 50),  # an API
        (dice.size(30, 600) / 1000, range(3), dice.size(200, 5000), 45),  # reports
        (dice.size(500, 2000) / 1000, range(4), dice.size(1, 1500), 30),  # nearly idle
        (dice.size(500, 2000) / 1000, range(FILES - 6, FILES - 3), dice.size(1, 2500), 7),  # video
        (dice.size(100, 1000) / 1000, range(FILES - 4), 0, 24),  # browsing
        (1, range(2), dice.size(50_000, 400_000), 3)])  # uploads
    return [(dice.pause(pause) if dice.chance(0.8) else 0, dice.choice(files),
             dice.randint(upload // 4, upload)) for _ in range(count)]


def chromium_habits(run: Run) -> None:
    """Each name has a connection of its own."""
    dice = run.dice
    habits = {f"https://{dice.word()}{number}.{run.server.name}/": _habit(dice)
              for number in range(14)}
    prefix = "slow/1/20/900/5/" if (run.folder / "Caddyfile").exists() else ""
    browse(run, f"""
        await Promise.race([sleep(22), Promise.all(Object.entries({json.dumps(habits)}).map(
            async ([site, requests]) => {{
          await sleep(2 + 4 * Math.random());
          for (const [pause, file, size] of requests) {{
            await sleep(pause);
            const post = size ? {{method: 'POST', body: new Uint8Array(size)}} : {{}};
            const answer = fetch(site + (size && file < 4 ? '{prefix}' : '') + file + '.bin',
                                 {{mode: 'no-cors', cache: 'no-store', ...post}})
                .then(response => response.arrayBuffer()).catch(() => 0);
            if (pause) await answer;
          }}
        }}))]);""", "--origin-to-force-quic-on=* --disable-web-security "
           f"--host-resolver-rules='MAP *.{run.server.name} {run.server.literal}'")


SCENARIOS = [
    *pairings("quic", 443, [ngtcp2_transfer], [ngtcp2_files], visits=4, runs=60),
    *pairings("quic", 443, [ngtcp2_transfer], [caddy_app], visits=4, runs=30),
    *pairings("quic", 443, [ngtcp2_stream], [caddy_app], visits=1, runs=36),
    *pairings("quic", 443, [chromium_habits], [ngtcp2_files, caddy_app], visits=1, runs=12),
]
