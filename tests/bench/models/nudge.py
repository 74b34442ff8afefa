def nudge(seed):
    return seed / 100
