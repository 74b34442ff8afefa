"""Refusals must come within caps on memory and on processor time, which a busy machine does not use up."""

import sys

import pytest

from polycast.core import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")

CAPPED = """
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
"""


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (f"--horizon {limits.HORIZON + 1}", f"{limits.HORIZON:,}"),
        (f"--horizon {10**15}", "horizon"),
        (f"--horizon 6 --lookback {10**9}", f"{limits.LOOKBACK:,}"),
        ("--horizon 6 --model itransformer --set d_model=65536", f"{limits.PARAMETERS:,}"),
        ("--horizon 6 --model patchtst --set d_model=4096 patch_len=65536 stride=1 d_ff=65536", "limit"),
        ("--horizon 6 --model duet --set hidden_size=65536 num_experts=256 d_model=8192", "limit"),
    ],
)
def test_a_size_past_its_limit_is_refused(process, flags, phrase):
    assert process(f"forecast demo {flags}", CAPPED).refused(phrase)


def test_running_out_of_memory_within_the_limits_is_a_short_message(process):
    flags = "--model itransformer --device cpu --set d_model=8192 d_ff=8192 e_layers=1"
    assert process(f"forecast demo --horizon 6 {flags}", CAPPED).refused("not enough memory")
