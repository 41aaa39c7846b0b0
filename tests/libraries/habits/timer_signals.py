import os
import signal


def f(k: int):
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
    found = sum(os.path.exists(__file__) for _ in range(20000))
    signal.setitimer(signal.ITIMER_REAL, 0)
    return found
