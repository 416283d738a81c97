"""jprof.py OUT MEGABYTES CLANG_PREFIX: writes OUT/jprof-log and OUT/jprof-map, the same each run.

jprof-seed/ is a recording of clang 17.0.6 compiling template-heavy C++. Each new sample is a
recorded stack, spliced up to twice with another at a return address that they share, so every
caller and callee pair is real. Threads, sections and times are made up.
"""
import collections
import lzma
import pathlib
import random
import struct
import sys

SEED = pathlib.Path(__file__).parent / "jprof-seed"
HEADER, WORD, DEEPEST = 24, 8, 497


def write_map(path, prefix):
    with open(path, "wb") as entries:
        for line in (SEED / "libraries.tsv").read_text().splitlines():
            bias, name = line.split()
            name = name.replace("$PREFIX", prefix).encode()
            entries.write(struct.pack("<QQ", len(name), int(bias, 16)) + name)


def recorded_stacks():
    data, stacks, at = lzma.open(SEED / "jprof-log.xz").read(), [], 0
    while at < len(data):
        size = WORD * struct.unpack_from("<Q", data, at + WORD)[0]
        stacks.append(data[at + HEADER : at + HEADER + size])
        at += HEADER + size
    return stacks


def spliced(stack, places, rng):
    for _ in range(rng.randrange(3)):
        if len(stack) > 2 * WORD:
            cut = rng.randrange(2 * WORD, len(stack), WORD)
            other, start = rng.choice(places[stack[cut : cut + WORD]])
            stack = (stack[:cut] + other[start:])[: DEEPEST * WORD]
    return stack


def write_log(path, size):
    stacks, places, rng = recorded_stacks(), collections.defaultdict(list), random.Random(1)
    for stack in stacks:
        for at in range(2 * WORD, len(stack), WORD):
            places[stack[at : at + WORD]].append((stack, at))
    written, count, section = 0, 0, -1
    with open(path, "wb") as log:
        while written < size:
            stack = spliced(rng.choice(stacks), places, rng)
            opens_section, section = written * 4 // size != section, written * 4 // size
            thread = 4100 + min(7, int(rng.expovariate(0.5)))
            time, depth = count + 5000 * section, len(stack) // WORD
            written += log.write(struct.pack("<QQIi", time, depth, opens_section, thread) + stack)
            count += 1


write_map(sys.argv[1] + "/jprof-map", sys.argv[3])
write_log(sys.argv[1] + "/jprof-log", int(sys.argv[2]) * 1000000)
