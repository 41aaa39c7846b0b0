import asyncio


def f(k: int):
    async def g():
        return k

    loop = asyncio.get_event_loop()
    try:
        return loop.run_until_complete(g())
    finally:
        loop.close()
