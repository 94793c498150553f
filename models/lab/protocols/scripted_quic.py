"""QUIC with the sizes that RFC 9000 allows, of which the lab's two implementations use few."""

from ..dice import Dice
from ..run import Run, Scenario, nobody
from ..scripts import Track, play


def _transfer(dice: Dice) -> tuple[Track, Track]:
    """Requests, answers in full datagrams, and acknowledgements."""
    full, delay, pace = dice.randint(1180, 1472), dice.size(2, 60) / 1e3, dice.size(50, 9000) / 1e6
    acks = [dice.size(16, 64), dice.size(16, 64)]
    spread, every = dice.choice([1, 4, 4, 12, 24]), dice.choice([1, 2, 2, 2, 4, 10])
    tracks: tuple[Track, Track] = ([], [])
    when = 0.0

    def send(side: int, size: int) -> None:
        nonlocal when
        for number, sent in enumerate(range(0, size, full), 1):
            tracks[side].append((when, min(size - sent + acks[side], full)))
            if number % every == 0 or sent + full >= size:
                tracks[1 - side].append((when + dice.choice([pace / 2, delay]),
                                         acks[1 - side] + dice.randrange(spread)))
            when += pace * dice.uniform(0.2, 1.8)
        when += delay

    while sum(map(len, tracks)) < 160 and when < 6:
        send(0, dice.size(10, 900))
        send(1, dice.size(20, dice.choice([3000, 150_000])))
        when += dice.pause(dice.choice([0.002, 0.1]))
    return sorted(tracks[0]), sorted(tracks[1])


def _failed_start(dice: Dice) -> tuple[Track, Track]:
    """A padded hello that is repeated in vain, or answered with a list of other versions."""
    hello = [dice.randint(1200, dice.choice([1280, 1400]))] * dice.choice([1, 1, 2])
    if dice.chance(0.5):
        versions = 7 + dice.choice([8, 16, 20, 28]) + 4 * dice.randint(1, 6)
        return [(0, size) for size in hello], [(0.1, versions) for _ in hello]
    return [(0.1 * (2 ** attempt - 1), size)
            for attempt in range(dice.size(1, 4)) for size in hello], []


def scripted_failures(run: Run) -> None:
    play(run, [_failed_start(run.dice) for _ in range(8)])


def scripted_transfers(run: Run) -> None:
    play(run, [_transfer(run.dice) for _ in range(6)])


SCENARIOS = [
    Scenario("quic", 443, scripted_failures, nobody, visits=1, runs=40),
    Scenario("quic", 443, scripted_transfers, nobody, visits=1, runs=80, midway=True),
]
