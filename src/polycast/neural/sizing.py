"""Width, batch and training length where none is given: one rule of the data's size for every network."""

from typing import NamedTuple, TypeVar

from polycast.neural.config import Shape, TrainConfig

Config = TypeVar("Config", bound=TrainConfig)

SERIES_PER_BATCH = 224
MOST_PASSES = 30
FEWEST_STEPS = 150


class Recipe(NamedTuple):
    """What a network wants when data is plentiful."""

    lr: float = 1e-3
    width: int = 128
    steps: int = 1000
    lookback: int = 512
    mixes_steps: bool = False  # its tokens are time steps, so its cost hardly depends on the variables


def sized(config: Config, recipe: Recipe, shape: Shape, windows: int) -> Config:
    batch = config.batch_size or (
        32 if recipe.mixes_steps else min(max(SERIES_PER_BATCH // shape.variables, 16), 128)
    )
    if not config.batch_size:
        batch = max(1, min(batch, max(windows // 8, 8), 4096 // shape.variables))
    heads = getattr(config, "n_heads", 1)
    width = getattr(config, "d_model", None) or heads * max(
        1, min(recipe.width, _affordable_width(windows * shape.variables)) // heads
    )
    steps = min(recipe.steps, max(MOST_PASSES * windows // batch, FEWEST_STEPS))
    return config.sized(
        lr=recipe.lr,
        batch_size=batch,
        max_steps=None if config.num_epochs else steps,
        d_model=width,
        d_ff=width * (4 if recipe.mixes_steps else 1),
    )


def _affordable_width(samples: int) -> int:
    return 32 if samples < 500 else 64 if samples < 2000 else 256 if samples < 20_000 else 512
