"""Calls of many shapes at little cost: encoded media, sent by script as an RTP stack sends it."""

import math
from collections.abc import Callable

from .. import media
from ..dice import Dice
from ..run import Run, nobody, pairings
from ..scripts import Track, play

RTP_HEADER = 12
# Bytes of a frame, its milliseconds, and bytes of a frame that describes silence.
FIXED_RATE = {
    "G.711": (80, 10, 1), "G.722": (80, 10, 1), "G.726": (40, 10, 1), "G.729": (10, 10, 2),
    "G.723.1": (24, 30, 4), "G.723.1 low": (20, 30, 4), "iLBC 20": (38, 20, 1),
    "iLBC 30": (50, 30, 1), "GSM": (33, 20, 1), "AMR 4.75": (14, 20, 7), "AMR 12.2": (33, 20, 7),
    "AMR-WB 12.65": (34, 20, 7), "AMR-WB 23.85": (62, 20, 7)}


def _opus(dice: Dice, samples: bytes) -> Track:
    codec = media.Opus(dice.choice([dice.size(6000, 128_000), dice.size(12_000, 64_000)]),
                       dice.choice([10, 20, 20, 20, 20, 20, 40, 40, 60, 60, 60, 80, 100, 120, 120]),
                       variable=dice.chance(0.7), dtx=dice.chance(0.4), fec=dice.chance(0.4))
    sizes = codec.sizes(samples)
    redundant = dice.chance(0.15) and max(sizes) < 400  # each packet repeats the frame before
    return [(number * codec.milliseconds / 1000, size + redundant * (before + 5))
            for number, (before, size) in enumerate(zip([0, *sizes], sizes))
            if size > 2 or before > 2]  # of DTX's empty frames, only the first is sent


def _fixed_rate(dice: Dice, samples: bytes) -> Track:
    size, frame, silence = FIXED_RATE[dice.choice([*FIXED_RATE, *["G.711"] * 5, "G.729"])]
    frames = max(dice.choice([10, 20, 20, 20, 20, 30, 40, 60]) // frame, 1)
    ptime, suppressed = frames * frame, dice.chance(0.3)
    noise_every = max(dice.choice([160, 160, 500, 5000]) // ptime, 1)
    track, quiet = [], 0
    for number, voiced in enumerate(media.voiced(samples, ptime)):
        quiet = 0 if voiced or not suppressed else quiet + 1
        if not quiet or (quiet - 1) % noise_every == 0:
            track.append((number * ptime / 1000, silence if quiet else frames * size))
    return track


def _audio(codec: Callable[[Dice, bytes], Track], seed: str, dice: Dice, seconds: float) -> Track:
    """The seed chooses the codec's settings. A sound card's buffer may bunch the frames."""
    track = codec(Dice(seed), media.speech(dice, seconds))
    buffer = dice.choice([0, 0, 0, 0, 0.01, 0.016, 0.0213, 0.0232, 0.04])
    return [(math.ceil(when / buffer) * buffer if buffer else when, size) for when, size in track]


def _video(dice: Dice, seconds: float) -> Track:
    rate, bit_rate = dice.choice([10, 12, 15, 15, 20, 24, 25, 30, 30, 30]), dice.size(50, 2500)
    most, even = dice.choice([dice.randint(900, 1200), 1150, 1300]), dice.chance(0.6)
    pacing = dice.choice([0, 0, 1.5, 2.5, 2.5]) * bit_rate * 125  # in bytes a second
    tick = dice.choice([1e-4, 0.001, 0.005])
    track, free = [], 0.0
    frames = media.video_frames(dice, int(seconds * rate), bit_rate * 125 / rate)
    for number, size in enumerate(frames):
        free = max(free, number / rate + dice.uniform(0, 0.004))
        count = math.ceil(size / most)
        for part in range(count):
            length = (size + part) // count if even else min(most, size - part * most)
            track.append((math.ceil(free / tick) * tick, length))
            free += length / pacing if pacing else 0
    return track


def _control(dice: Dice, seconds: float, mean_gap: float, low: int, high: int) -> Track:
    """RTCP, or the pings of an app, in a few sizes."""
    sizes = [dice.randint(low, high) // 4 * 4 for _ in range(dice.randint(1, 5))]
    track, when = [], dice.uniform(0, mean_gap)
    while when < seconds:
        track.append((when, dice.choice(sizes)))
        when += mean_gap * dice.uniform(0.5, 1.5)
    return track


def _opening(dice: Dice) -> tuple[Track, Track, float]:
    """Checks, a relay's greeting or a key exchange, and the time at which media follows."""
    ours, theirs, when = [], [], 0.0
    question, answer, trip = dice.size(20, 160), dice.size(20, 120), dice.size(5, 120) / 1000
    gap, mutual = dice.size(20, 600) / 1000, dice.chance(0.5)
    for _ in range(dice.size(1, 12)):
        keys = dice.chance(0.2)
        ours.append((when, dice.size(100, 1200) if keys else question))
        theirs.append((when + trip, dice.size(100, 1200) if keys else answer))
        if mutual:
            theirs.append((when + trip, question))
            ours.append((when + 2 * trip, answer))
        when += gap * dice.uniform(0.5, 1.5)
    return ours, theirs, when + 2 * trip


def _wrap(dice: Dice, sides: list[Track], seconds: float, feedback: bool) -> tuple[Track, Track]:
    """Adds what travels with the media: headers, tags, padding, reports and an opening."""
    header = RTP_HEADER + dice.choice([0, 0, 4, 10, *(dice.randint(0, 60) for _ in range(4))])
    block = dice.choice([1] * 8 + [4, 16])
    extension = dice.choice([0, 0, 0, 4, 8])  # which only some packets carry
    ours, theirs, start = _opening(dice) if dice.chance(0.45) else ([], [], 0.0)
    reports = dice.chance(0.6)
    tracks = []
    for side, opening in zip(sides, (ours, theirs)):
        packets = [(when, math.ceil((size + header + extension * dice.chance(0.2)) / block) * block)
                   for when, size in side]
        if reports:
            packets += _control(dice, seconds, dice.size(300, 5000) / 1000, 40, 160)
        if feedback:
            packets += _control(dice, seconds, dice.size(50, 300) / 1000, 32, 100)
        late, noise = start + dice.size(1, 800) / 1000, dice.size(50, 3000) / 1e6
        tracks.append(opening + [(late + when + dice.pause(noise), size) for when, size in packets])
    return tracks[0], tracks[1]


def _voices(dice: Dice, codec: Callable[[Dice, bytes], Track], seconds: float) -> list[Track]:
    seed = dice.token(8, 8)
    sides = [_audio(codec, seed, dice, seconds),
             _audio(codec, seed + dice.maybe("another", 0.25), dice, seconds)
             if dice.chance(0.7) else []]
    dice.shuffle(sides)
    return sides


def opus(run: Run) -> None:
    dice = run.dice
    play(run, [_wrap(dice, _voices(dice, _opus, 12), 12, dice.chance(0.25)) for _ in range(5)])


def telephony(run: Run) -> None:
    dice = run.dice
    play(run, [_wrap(dice, _voices(dice, _fixed_rate, 8), 8, False) for _ in range(5)])


def video(run: Run) -> None:
    dice, calls = run.dice, []
    for _ in range(4):
        sides = [_video(dice, 6), _video(dice, 6) if dice.chance(0.4) else []]
        dice.shuffle(sides)
        if dice.chance(0.55):
            camera_on = dice.choice([0, 0, dice.uniform(0, 2)])
            sides = [voice + [(camera_on + when, size) for when, size in picture]
                     for voice, picture in zip(_voices(dice, _opus, 6), sides)]
        calls.append(_wrap(dice, sides, 6, dice.chance(0.55)))
    play(run, calls)


SCENARIOS = [
    *pairings("rtp", 20000, [opus], [nobody], visits=1, runs=78, least_packets=32),
    *pairings("rtp", 20000, [telephony], [nobody], visits=1, runs=36, least_packets=32),
    *pairings("rtp", 20000, [video], [nobody], visits=1, runs=54, least_packets=32),
]
