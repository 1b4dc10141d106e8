"""A story in which most work fails its checks and is sent back, and workers are quick to send a fix."""

from dataclasses import replace

from tests.simulation.model import LONGEST_POLL, SETTLING
from tests.simulation.story import BAD_WORK, CUSTOM_CHECK, GOOD_WORK, TEXT_CHECK, Story

STEPS = 16


class FixStory(Story):
    WORK = (GOOD_WORK, BAD_WORK, BAD_WORK, BAD_WORK)

    def __init__(self, rig, seed):
        super().__init__(rig, seed)
        self._steps_left = STEPS

    def _new_order(self, number):
        order = super()._new_order(number)
        strict = {
            "checks": [self._rng.choice([TEXT_CHECK, CUSTOM_CHECK])],
            "on_fail": self._rng.choice([*["send_back"] * 4, "review"]),
        }
        return replace(order, packet=order.packet | strict)

    def _weights(self, listings, racing):
        weights = super()._weights(listings, racing)
        weights[self._submit] *= 5
        weights[self._fix] *= 20
        weights[self._review] *= 10
        if racing is None:
            work = [work for listing in listings for work in listing.submissions]
            is_waiting = any(each.state == "pending" and not each.fix_due_at for each in work)
            weights[self._sweep_at_the_next_poll] = 40 * is_waiting
        return weights

    def _sweep_at_the_next_poll(self):
        self._move(LONGEST_POLL + SETTLING)
        self._sweep()
