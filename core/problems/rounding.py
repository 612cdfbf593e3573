"""Tells a chance such as `1 - p - q`, which only rounding keeps from zero, from a rare event."""

import math
import sys
from collections.abc import Sequence

SUSPECT = 1e-12  # No remainder is larger.
_FEW_BITS = 20


def remainders_among(chances: Sequence[float]) -> set[float]:
    """Those of one call's positive chances that are left over from a subtraction.

    Size alone cannot tell, as a chance of 1e-18 may be meant. But a subtraction leaves a few units
    in the last place of the numbers that it took away, and a chance that is meant does not.
    """
    limit = min(SUSPECT, sys.float_info.epsilon * len(chances))
    tiny = [chance for chance in chances if chance <= limit]
    if not tiny or len(tiny) == len(chances):
        return set()
    # They are summed, because a remainder may have been shared out among several outcomes.
    units = math.fsum(tiny) / math.ulp(min(chance for chance in chances if chance > limit))
    if 1 <= round(units) <= 2**_FEW_BITS and abs(units - round(units)) < 1e-6:
        return set(tiny)
    # After a long tail of rare events, `1 - sum(tail)` stands out as the one round number.
    round_numbers = [one for one in chances if (math.frexp(one)[0] * 2**_FEW_BITS).is_integer()]
    return set(round_numbers) & set(tiny) if len(round_numbers) == 1 else set()
