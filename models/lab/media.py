"""Speech and video, and the sizes of the frames that real encoders make of them."""

import array
import ctypes
import functools
import io
import subprocess
import threading
import wave
from dataclasses import dataclass
from pathlib import Path

from .dice import Dice

SAMPLE_RATE = 16_000
SPEECH_SECONDS = 40
VOICES = 6
SCENES = ("testsrc2=s=320x180:r=30", "testsrc=s=320x180:r=30,noise=alls=12:allf=t",
          "smptebars=s=320x180:r=30,noise=alls=6:allf=t", "life=s=160x90:r=30:mold=10",
          "testsrc2=s=320x180:r=30,rotate=sin(t*t)/3")
VIDEO_CODECS = ("libvpx -deadline realtime -cpu-used 8 -lag-in-frames 0",
                "libx264 -preset ultrafast -tune zerolatency")

_ENCODING = threading.Lock()  # so that each is made once


def _output(command: str, given: bytes = b"") -> bytes:
    return subprocess.check_output(command.split(), input=given, start_new_session=True)


@functools.cache
def _speech(voice: int) -> bytes:
    dice = Dice(f"voice {voice}")
    text = "".join(f'{dice.words(14)}. <break time="{dice.size(150, 3000)}ms"/>' for _ in range(30))
    spoken = _output(f"espeak-ng -m --stdout -s {dice.randint(130, 200)} -p {dice.randint(20, 80)}",
                     text.encode())
    room = f"anoisesrc=r={SAMPLE_RATE}:c=pink:a={dice.size(2, 100) / 1e4}:seed={voice}"
    return _output(f"ffmpeg -v error -f wav -i - -f lavfi -i {room} -filter_complex "
                   f"amix=normalize=0 -t {SPEECH_SECONDS} -ar {SAMPLE_RATE} -f s16le -", spoken)


def speech(dice: Dice, seconds: float) -> bytes:
    """16-bit samples of one side of a conversation, pauses and the noise of a room included."""
    with _ENCODING:
        samples = _speech(dice.randrange(VOICES))
    first = 2 * int(SAMPLE_RATE * dice.uniform(0, SPEECH_SECONDS - seconds))
    return samples[first:first + 2 * int(SAMPLE_RATE * seconds)]


def write_speech(dice: Dice, path: Path) -> None:
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(speech(dice, 30))
    path.write_bytes(content.getvalue())


def _frames(samples: bytes, milliseconds: int) -> list[bytes]:
    length = 2 * SAMPLE_RATE * milliseconds // 1000
    return [samples[at:at + length] for at in range(0, len(samples) - length + 1, length)]


def voiced(samples: bytes, milliseconds: int) -> list[bool]:
    """Whether each frame has speech, or follows some within 200 ms."""
    loud = [max(array.array("h", frame)) > 1000 for frame in _frames(samples, milliseconds)]
    return [any(loud[max(at - 200 // milliseconds, 0):at + 1]) for at in range(len(loud))]


@dataclass(frozen=True)
class Opus:
    bit_rate: int
    milliseconds: int
    variable: bool
    dtx: bool
    fec: bool

    def sizes(self, samples: bytes) -> list[int]:
        """FFmpeg offers no DTX, so this calls the library."""
        opus = ctypes.CDLL("libopus.so.0")
        opus.opus_encoder_create.restype = ctypes.c_void_p
        for_voip = 2048
        encoder = ctypes.c_void_p(opus.opus_encoder_create(SAMPLE_RATE, 1, for_voip, None))
        bit_rate, vbr, complexity, fec, loss, dtx = 4002, 4006, 4010, 4012, 4014, 4016
        for request, value in ((bit_rate, self.bit_rate), (vbr, self.variable), (complexity, 1),
                               (fec, self.fec), (loss, 10 * self.fec), (dtx, self.dtx)):
            opus.opus_encoder_ctl(encoder, request, int(value))
        packet = ctypes.create_string_buffer(1150)
        sizes = [opus.opus_encode(encoder, frame, len(frame) // 2, packet, len(packet))
                 for frame in _frames(samples, self.milliseconds)]
        opus.opus_encoder_destroy(encoder)
        return sizes


@functools.cache
def _clip(scene: str, codec: str) -> list[int]:
    listing = _output(f"ffmpeg -v error -f lavfi -i {scene} -t 6 -pix_fmt yuv420p -threads 1 "
                      f"-c {codec} -b:v 300k -maxrate 400k -bufsize 200k -g 3000 -f framecrc -")
    return [int(line.split(b",")[4]) for line in listing.splitlines() if not line.startswith(b"#")]


def video_frames(dice: Dice, count: int, mean: float) -> list[int]:
    """The sizes of a clip's frames, from its key frame on, scaled to this mean."""
    with _ENCODING:
        key, *rest = _clip(dice.choice(SCENES), dice.choice(VIDEO_CODECS))
    first, scale = dice.randrange(len(rest)), mean * len(rest) / sum(rest)
    sizes = [key] + [rest[(first + number) % len(rest)] for number in range(count - 1)]
    return [max(round(size * scale), 8) for size in sizes]
