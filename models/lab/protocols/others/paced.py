"""Long UDP flows that are not calls. None has both the steady pace and the one size of a call."""

from ...dice import Dice
from ...run import Run, Scenario, nobody
from ...scripts import Track, play
from .commands import SINK, python, scenario

TYPIST = ("import random, sys, time", "time.sleep(0.7)", "for _ in range(90):",
          "  time.sleep(random.expovariate(1) * {count} / 40)")
MOVIE = ("ffmpeg -v error -nostdin -re -f lavfi -i testsrc2=d=4:s=160x120 -f lavfi "
         "-i sine=d=4 -c:v mpeg2video -q:v {count} -c:a mp2 -f mpegts ")


def _like_a_call(size: int, gap: float) -> bool:
    return size <= 340 and 0.008 <= gap <= 0.13


def _match(dice: Dice) -> tuple[Track, Track]:
    """A player's inputs, and the server's snapshots, which grow and shrink with the action."""
    tick = dice.choice([20, 30, 30, 60, 60, 64, 64, 128])
    seconds, start = min(8, 350 / tick), 0.0
    inputs: Track = []
    snapshots: Track = []
    for _ in range(dice.randint(1, 5)):
        inputs.append((start, dice.size(12, 1200)))
        snapshots += [(start + 0.06, dice.size(12, 1200)) for _ in range(dice.size(1, 4))]
        start += dice.uniform(0.1, 0.3)
    rate = dice.choice([tick, tick, 30, 60, dice.randint(20, 128)])
    base, spread, still = dice.size(14, 90), dice.size(3, 40), dice.choice([0, 0, 0.3, 0.6])
    frame = 1 / dice.uniform(50, 240)  # inputs leave when a frame is drawn
    for number in range(int(seconds * rate)):
        if not dice.chance(still):
            inputs.append((start + (number / rate // frame + dice.uniform(1, 1.3)) * frame,
                           base + int(dice.pause(spread / 2))))
    usual, action = dice.size(40, 700), 0.0
    for number in range(int(seconds * tick)):
        action = 0.93 * action + dice.gauss(0, 0.17)
        size = 12 + int(usual * 2 ** (action + dice.gauss(0, 0.3)))
        size += dice.size(100, 2000) if dice.chance(0.03) else 0
        when = start + number / tick + dice.pause(0.001)
        snapshots += [(when, min(size - sent, 1200)) for sent in range(0, size, 1200)]
    return inputs, snapshots


def _readings(dice: Dice) -> tuple[Track, Track]:
    """Records at a fixed rate or at random, singly or in batches, and at times acknowledged."""
    steady, batch = dice.chance(0.6), dice.choice([1, 1, 1, dice.size(2, 20)])
    sizes = [dice.size(16, 1400) for _ in range(dice.choice([1, 1, 2, 5, 30]))]
    gap = dice.size(1000, 500_000) / 1e6
    while steady and _like_a_call(min(sizes), gap):
        gap = dice.size(1000, 500_000) / 1e6
    track: Track = []
    when = 0.0
    while len(track) < 260 and when < 20:
        track += [(when, sizes[(len(track) + number) % len(sizes)]) for number in range(batch)]
        when += gap if steady else dice.pause(gap)
    receipt = dice.size(4, 60) if dice.chance(0.3) else 0
    return track, [(when + 0.01, receipt) for when, _ in track[::batch] if receipt]


def scripted_game(run: Run) -> None:
    play(run, [_match(run.dice) for _ in range(4)])


def scripted_sensors(run: Run) -> None:
    play(run, [_readings(run.dice) for _ in range(5)])


def iperf3_server(run: Run) -> None:
    run.serve("iperf3 -s")


def iperf3_udp(run: Run) -> None:
    dice = run.dice
    default_rate = 1 << 20
    while True:
        size = dice.choice([160, dice.size(16, 1400), dice.size(16, 1400), 1200])
        rate = dice.choice([default_rate, dice.size(30_000, 30_000_000)])
        if not _like_a_call(size, gap := 8 * size / rate) and gap < 0.03:
            break
    run.client.call(f"iperf3 -c {run.server.name} -u -l {size} -b {rate} -k 350 "
                    f"{dice.maybe('-R', 0.3)}", seconds=7)


SCENARIOS = [
    Scenario("game", 27015, scripted_game, nobody, visits=1, runs=20),
    Scenario("telemetry", 14550, scripted_sensors, nobody, visits=1, runs=18),
    Scenario("iperf", 5201, iperf3_udp, iperf3_server, visits=4, runs=18),
    scenario("tftp", 69, "mkdir files; for n in 1 2 3; do head -c $((100000 * n)) /dev/zero "
             ">files/$n; done; dnsmasq -d -C /dev/null -p 0 --enable-tftp --tftp-single-port "
             "--tftp-root=$PWD/files",
             ["curl -s -o /dev/null tftp://{name}/1",
              "busybox tftp -g -b 1{file}00 -r {file} {name}"],
             name="firmware", runs=8, visits=2, seconds=6),
    scenario("mosh", 60001, "mosh-server new -i {address} -p {port} -- sh -c "
             "'while read line; do ls -l /etc | shuf -n {count}; done' | "
             "awk '/CONNECT/ {{print $4}}' >key",
             [python(*TYPIST, "  print(random.choice('abcdefg \\n'), end='', flush=True)")
              + " | " + python(
                  "import os, pty", "os.environ['MOSH_KEY'] = open('key').read().strip()",
                  "os.environ['TERM'] = 'xterm'",
                  "pty.spawn(['sh', '-c', 'stty rows 24 cols 80; mosh-client {address} {port}'])")
              + " >/dev/null"], name="typist", runs=10, visits=1, seconds=12),
    scenario("dtls", 4433, "gnutls-serv -q --udp --echo -p 4433 --x509certfile chain.pem "
             "--x509keyfile key.pem",
             [python(*TYPIST, "  print('x' * random.randint(1, {size}), flush=True)")
              + " | gnutls-cli --udp --insecure -p 4433 {name} >/dev/null"],
             name="messages", runs=10, visits=1, seconds=14),
    scenario("mpegts", 1234, SINK,
             [MOVIE + f"'udp://{{endpoint}}{options}'" for options in (
                 "", "?pkt_size=1316", "?pkt_size=188")], name="broadcast", runs=6, visits=2,
             seconds=7),
    scenario("srt", 9000, "srt-live-transmit -q srt://:9000 udp://127.0.0.1:9009",
             [MOVIE + "'srt://{endpoint}?pkt_size=1316'"], name="broadcast", runs=6, visits=2,
             seconds=7, ipv6=False),
]
