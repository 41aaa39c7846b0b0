def scale(rate):
    return 2 * rate
