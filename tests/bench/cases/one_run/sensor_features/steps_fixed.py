import numpy as np


def detrend(signal):
    position = np.arange(len(signal))
    return signal - np.polyval(np.polyfit(position, signal, 2), position)


def smooth(signal):
    return signal.rolling(9, min_periods=1).median()


def standardise(signal):
    return (signal - signal.mean()) / signal.std()


def apply_all(signal, steps):
    stages = []
    for step in steps:
        signal = step(signal)
        stages.append(signal)
    return signal, stages
