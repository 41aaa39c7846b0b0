from loguru import logger
from tqdm import tqdm


def f(k: int):
    lines = []
    logger.add(lines.append, format="{message}", enqueue=True)
    for step in tqdm(range(k + 1)):
        logger.info(step)
    logger.complete()
    return [*map(str, lines)]
