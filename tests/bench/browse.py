"""Times `profsh browse` as a user sees it: from a key to the end of the screen that answers it.

Usage: browse.py PROFSH TRACE. Prints lines of seconds, "move" or "verb", and what was done. Each is
the best of three, since they are short.
"""
import fcntl
import os
import pty
import struct
import sys
import termios
import time

COLUMNS, ROWS, RUNS = 160, 50, 3
# The last row is written last in every screen, and ends so when the browser waits for a key.
END_OF_SCREEN = (b"q leave", b"Esc back")

# A name, the keys that prepare it, and the key that is timed.
MOVES = [
    ("down in the functions", "1", "j"),
    ("a page of functions", "1", "\x06"),
    ("the last function", "1g", "G"),
    ("a page of the tree", "2g+", "\x02"),
    ("a page of the bottom-up tree", "3", "\x06"),
    ("a page of callers", "1g4", "\x06"),
    ("down in the flame graph", "5", "j"),
    ("along the timeline", "7", "l"),
]
VERBS = [
    ("focus", "1g", "f"),
    ("hide", "1g", "d"),
    ("exclude", "1g", "x"),
    ("thread", "1t", "\n"),
    ("metric", "1mj", "\n"),
    ("by class", "1bj", "\n"),
    ("inlines", "1", "i"),
    ("hide in the tree", "2gj", "d"),
    ("hide in the bottom-up tree", "3gj", "d"),
    ("hide in the callers", "1g4", "d"),
    ("hide in the flame graph", "5gj", "d"),
    ("a range of time", "7\x7fg lllll", "\n"),
]


def wait_for_screen(terminal, ends=END_OF_SCREEN):
    seen = b""
    while not any(end in seen for end in ends):
        seen += os.read(terminal, 1 << 16)


def press(terminal, keys):
    start = time.perf_counter()
    for key in keys:
        os.write(terminal, key.encode())
        wait_for_screen(terminal)
    return time.perf_counter() - start


def time_key(terminal, before, key, after):
    press(terminal, before)
    seconds = press(terminal, key)
    press(terminal, after)
    return seconds


def main(binary, trace):
    child, terminal = pty.fork()
    if child == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        os.environ.update(TERM="xterm-256color", LC_ALL="C.UTF-8")
        os.execv(binary, [binary, "browse", trace])
    # Opening the help and closing it leaves no earlier screen unread, and clears any warning.
    os.write(terminal, b"?")
    wait_for_screen(terminal, [b"Esc back"])
    press(terminal, "q")
    for kind, cases, after in (("move", MOVES, ""), ("verb", VERBS, "u")):
        for name, before, key in cases:
            seconds = min(time_key(terminal, before, key, after) for _ in range(RUNS))
            print(f"{seconds}\t{kind}\t{name}")
    os.write(terminal, b"q")
    os.waitpid(child, 0)


main(*sys.argv[1:])
