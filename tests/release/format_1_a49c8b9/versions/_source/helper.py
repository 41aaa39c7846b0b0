def scale(rate):
    return 3 * rate
