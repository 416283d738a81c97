import time


def fold(depth):
    return 1 if depth < 2 else fold(depth - 1) + fold(depth - 2)


class Dough:
    def __init__(self):
        self.layers = sum(fold(n) for n in range(8))


class Tray:
    def __init__(self):
        self.loaves = [Dough() for _ in range(5)]


def bake():
    Tray()
    time.sleep(0.01)


bake()
bake()
