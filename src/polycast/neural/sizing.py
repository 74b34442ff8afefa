"""Width, batch and training length where none is given: one rule of the data's size for every network."""

from typing import NamedTuple, TypeVar

from polycast.neural.config import Shape, TrainConfig

Config = TypeVar("Config", bound=TrainConfig)

SERIES_PER_BATCH = 224  # windows times variables
MOST_SERIES_PER_BATCH = 2048
BATCHES_PER_PASS = 64  # at least, so that a small table still gives varied steps
MOST_PASSES = 10
FEWEST_STEPS = 200


class Recipe(NamedTuple):
    """What a network wants when data is plentiful."""

    lr: float = 1e-3
    width: int = 128
    steps: int = 1000
    lookback: int = 512
    mixes_steps: bool = False  # its tokens are time steps, so its cost hardly depends on the variables


def sized(config: Config, recipe: Recipe, shape: Shape, windows: int) -> Config:
    batch = config.batch_size or _batch(recipe, shape.variables, windows)
    heads = getattr(config, "n_heads", 1)
    affordable = min(recipe.width, _affordable_width(windows * shape.variables))
    width = getattr(config, "d_model", None) or heads * max(1, affordable // heads)
    # A batch of very many series teaches more, and costs more, so fewer of them are taken.
    discount = 1 if recipe.mixes_steps else min(1, 2 * SERIES_PER_BATCH / (batch * shape.variables)) ** 0.5
    steps = max(min(recipe.steps * discount, MOST_PASSES * windows / batch), FEWEST_STEPS)
    return config.sized(
        lr=recipe.lr,
        batch_size=batch,
        max_steps=None if config.num_epochs else max(1, round(steps * config.length)),
        d_model=width,
        d_ff=width * (4 if recipe.mixes_steps else 1),
    )


def _batch(recipe: Recipe, variables: int, windows: int) -> int:
    wanted = 32 if recipe.mixes_steps else min(max(SERIES_PER_BATCH // variables, 16), 128)
    fewest = 8 if recipe.mixes_steps else min(max(2 * SERIES_PER_BATCH // variables, 2), 8)
    return max(1, min(wanted, max(windows // BATCHES_PER_PASS, fewest), MOST_SERIES_PER_BATCH // variables))


def _affordable_width(samples: int) -> int:
    return 32 if samples < 500 else 64 if samples < 2000 else 256
