import simpy

WORLD = simpy.Environment()


def ticks(gap):
    while True:
        yield WORLD.timeout(gap)


def f(k: int):
    WORLD.process(ticks(k + 1))
    WORLD.run(until=WORLD.now + 10)
    return WORLD.now
