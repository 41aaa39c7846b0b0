import abc


class B(abc.ABC):
    pass


class C(B):
    pass


def f(k: int):
    class D(B):
        pass

    return len(B.__subclasses__())
