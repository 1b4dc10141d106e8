from fake_oddjobs import FakeOddjobs

from handoff_sdk.testing.conformance import Conformance


class TestOddjobs(Conformance):
    def make_rig(self, clock):
        return FakeOddjobs(clock)
