"""Chromium's calls, directly and through a TURN relay."""

import json

from ..dice import Dice
from ..media import write_speech
from ..run import PROGRAMS, Run, Scenario, ipv4_only
from .stun import coturn
from .web import browse

RELAY_PORTS = range(49152, 65536)  # coturn's default


def _call(dice: Dice, sends: list[list[str]], seconds: float) -> dict[str, object]:
    ptime = dice.choice([10, 20, 20, 20, 20, 20, 40, 60, 60, 120])
    dice.shuffle(sends)
    return {
        "sends": sends, "ptime": ptime, "seconds": seconds + ptime / 20,
        "ringing": dice.choice([0, 0, dice.uniform(0, 2), dice.uniform(0, 6)]),
        "relayedCalls": dice.chance(0.5), "data": dice.chance(0.3), "feedback": dice.chance(0.6),
        "opus": f"useinbandfec={dice.pick('0', '1')}{dice.maybe(';usedtx=1', 0.35)}"
                + dice.maybe(";cbr=1", 0.25)
                + dice.maybe(f";maxaveragebitrate={dice.size(8000, 96_000)}", 0.6),
        "codecs": {"audio": dice.choice([["opus"]] * 6 + [["red", "opus"], ["PCMU", "opus"],
                                                          ["PCMA", "CN"], ["G722", "opus"]]),
                   "video": [dice.pick("VP8", "VP8", "VP9", "H264"), "VP8", "rtx"]},
        "picture": {"maxBitrate": dice.size(60_000, 1_500_000),
                    "scaleResolutionDownBy": dice.choice([1, 1, 2])}}


def _place(run: Run, lanes: list[list[dict[str, object]]], camera: object) -> None:
    """The calls of a lane follow each other, and the lanes run side by side."""
    write_speech(run.dice, run.folder / "speech.wav")
    browse(run, (PROGRAMS / "call.js").read_text() + f"await placeAll({json.dumps(lanes)}, "
           f"'turn:{run.endpoint}', {json.dumps(camera)});",
           "--use-fake-device-for-media-stream --use-fake-ui-for-media-stream "
           f"--use-file-for-fake-audio-capture={run.folder}/speech.wav "
           "--disable-features=WebRtcHideLocalIpsWithMdns", seconds=90)


@ipv4_only
def chromium_voice(run: Run) -> None:
    dice = run.dice
    _place(run, [[_call(dice, [["audio"], ["audio"] * dice.chance(0.7)], 3.5) for _ in range(3)]
                 for _ in range(3)], camera=False)


@ipv4_only
def chromium_video(run: Run) -> None:
    dice = run.dice
    both = ["audio", "video"]
    shapes: list[list[list[str]]] = [
        [both, both], [both, both], [both, ["audio"]], [both, []], [["video"], []]]
    width, height = dice.choice([(320, 180), (320, 240), (480, 270), (640, 360)])
    _place(run, [[_call(dice, list(dice.choice(shapes)), 3) for _ in range(5)]],
           camera={"width": width, "height": height, "frameRate": dice.choice([10, 15, 20])})


SCENARIOS = [Scenario("rtp", 3478, client, coturn, visits=1, runs=runs, more_ports=RELAY_PORTS,
                      least_packets=80)
             for client, runs in ((chromium_voice, 30), (chromium_video, 30))]
