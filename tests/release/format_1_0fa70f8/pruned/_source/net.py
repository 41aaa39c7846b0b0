def fit(rate: float = 0.1):
    for epoch in range(9):
        yield {"epoch": epoch, "loss": (rate - 0.3) * (rate - 0.3) + 1 / (epoch + 1)}
