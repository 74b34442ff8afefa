"""The look-back that a model gets when none is given: one rule of the data's size and step."""

from polycast.core.step import DAY
from polycast.core.windows import Training

SHORTEST_LOOKBACK = 4


def default_lookback(data: Training, horizon: int, longest: int = 512) -> int:
    """Long for steps under a day, where many cycles help; two seasons or so otherwise."""
    schema = data.windows.schema
    wanted = (
        512
        if 0 < schema.step.seconds < DAY
        else max(2 * schema.season, min(8 * horizon, 96), 3 * min(schema.season, 32))
    )
    return fitting_lookback(data, horizon, min(wanted, longest))


def fitting_lookback(data: Training, horizon: int, wanted: int) -> int:
    """The nearest look-back that leaves enough windows to learn from."""
    rows = data.train_rows
    room = int(rows.max()) - horizon
    ample = room // 3 if len(rows) < 10 else room // 2
    season = data.windows.schema.season
    least = season if room >= 1.5 * season else SHORTEST_LOOKBACK
    return max(1, min(room, max(min(wanted, max(ample, least)), SHORTEST_LOOKBACK)))
