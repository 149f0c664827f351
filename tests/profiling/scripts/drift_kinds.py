"""Loops that keep memory, and sound ones, chosen by name. `# blame` marks the line to change."""

import atexit
import contextlib
import functools
import gc
import io
import itertools
import queue
import sqlite3
import sys
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np


def block():
    time.sleep(0.003)
    return np.ones(50_000)


def in_a_list():
    kept = []
    while True:
        made = block()
        kept.append({"values": made})  # blame in_a_list
        latest(kept)


def latest(entries):
    return entries[-1]


def views():
    kept = {}
    for step in itertools.count():
        kept[step] = block()[:4]  # blame views


def in_many_lists():
    groups = defaultdict(list)
    for step in itertools.count():
        groups[step % 40].append(block())  # blame in_many_lists


@functools.cache  # blame cache
def remembered(step):
    return block()


def cache():
    for step in itertools.count():
        remembered(step)


def cycle():
    blocks = itertools.cycle(iter(lambda: (1, block()), None))  # blame cycle
    while True:
        next(blocks)


def tee():
    ahead, _behind = itertools.tee(iter(lambda: (1, block()), None))  # blame tee
    for _ in ahead:
        pass


class Link:
    def __init__(self, earlier):
        self.earlier, self.values = earlier, block()


def chain():
    last = None
    while True:
        last = Link(last)  # blame chain


class Heir:
    def __init__(self, parent=None):
        self.parent, self.values = parent, block()

    def child(self):
        return Heir(parent=self)  # blame ancestors


def ancestors():
    living = [Heir()]
    while True:
        living = [each.child() for each in living]


def threads():
    while True:
        threading.Thread(target=lambda _: time.sleep(60), args=[block()]).start()  # blame threads


def garbage():
    gc.disable()  # blame garbage
    while True:
        link = Link(None)
        link.earlier = link


def handed_on():
    while True:
        time.sleep(0.003)
        atexit.register(len, np.ones(50_000))  # blame handed_on


class Registered:
    def __init__(self):
        self.values = block()
        atexit.register(self.__repr__)  # blame by_its_method


def by_its_method():
    while True:
        Registered()


class Trial:
    def __init__(self):
        atexit.register(self.__repr__)  # blame before_it_fills


def before_it_fills():
    while True:
        trial = Trial()
        trial.values = block()


def beside_a_database():
    database, kept = sqlite3.connect(":memory:", cached_statements=1000), []
    for step in itertools.count():
        database.execute(f"SELECT {step}")
        kept.append(block())  # blame beside_a_database


def check(values):
    raise ValueError(len(values))


def exceptions():
    problems = []
    while True:
        try:
            check(block())
        except ValueError as error:
            problems.append(error)  # blame exceptions


def in_a_stream():
    stream = io.BytesIO()
    while True:
        made = block()
        stream.write(made)  # blame in_a_stream


def in_a_queue():
    pending = queue.Queue()
    while True:
        made = block()
        pending.put(made)  # blame in_a_queue


def in_futures():
    with ThreadPoolExecutor(1) as pool:
        jobs = [pool.submit(block) for _ in range(400)]  # blame in_futures
        for job in jobs:
            job.result()


class Scene:
    def __enter__(self):
        self.values = block()

    def __exit__(self, *error):
        pass


def after_a_callback():
    with contextlib.ExitStack() as stack:
        while True:
            stack.enter_context(Scene())  # blame after_a_callback
            latest([0])


def garbage_beside_a_log():
    log = []
    gc.disable()  # blame garbage_beside_a_log
    while True:
        link = Link(None)
        link.earlier = link
        log.append(bytes(2000))


def sound_numbers():
    losses = []
    while True:
        losses.append(float(block().sum()))


def sound_bounded():
    recent = deque(maxlen=100)
    while True:
        recent.append(block())


def sound_emptied():
    batch = []
    for step in itertools.count():
        batch.append(block())
        if step % 20 == 0:
            batch.clear()


globals()[sys.argv[1]]()
