"""SIP's usual exchanges, with headers as short and as long as telephones write them."""

from ..dice import Dice
from ..run import Run, Scenario, nobody
from ..scripts import Track, play


def _exchange(dice: Dice) -> tuple[Track, Track]:
    common = dice.randint(230, 560)  # the headers that an answer repeats
    own = [dice.size(10, 260), dice.size(10, 260)]  # and those that each end adds
    offer, challenge = dice.randint(120, 480), dice.randint(90, 260)
    ask, answer = common + own[0] + 40, -common - own[1]
    challenged = [ask, answer - challenge]
    call = [ask + offer, *[-common] * dice.chance(0.6), *[answer] * dice.chance(0.8),
            answer - dice.randint(120, offer), ask - 30, ask - 30, answer]
    sizes = dice.choice([call, call, [*challenged, ask + challenge, answer],
                         [ask + offer, answer - challenge, common, *call], [ask, answer],
                         [ask + offer, *[-common] * dice.chance(0.4), answer, ask - 30]])
    tracks: tuple[Track, Track] = ([], [])
    for number, size in enumerate(sizes):
        tracks[size < 0].append((0.15 * number, abs(size) + dice.randrange(12)))
    return tracks


def scripted_phones(run: Run) -> None:
    play(run, [_exchange(run.dice) for _ in range(6)])


SCENARIOS = [Scenario("sip", 5060, scripted_phones, nobody, visits=1, runs=72)]
