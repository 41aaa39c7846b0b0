import io

import matplotlib.pyplot as plt


def f(k: int):
    if k == 0:
        plt.rcParams["lines.linewidth"] = 5
    (line,) = plt.plot([0, k])
    plt.savefig(io.BytesIO(), format="png")
    return len(plt.gca().lines), line.get_linewidth()
