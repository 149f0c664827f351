import math
import random
import statistics

random.seed(23)


class Forecaster:
    def __init__(self, window=336):
        self.window = window
        self.history = []

    def observe(self, load):
        self.history.append(load)

    def despiked(self):
        values = self.history[-self.window - 2 :]
        return [sorted(triple)[1] for triple in zip(values, values[1:], values[2:])]

    def predict(self):
        recent = self.despiked()[-self.window :]
        slope, intercept = statistics.linear_regression(range(len(recent)), recent)
        spread = statistics.stdev(recent)
        return recent[-23] + 24 * slope, spread


def meter(hours):
    for hour in range(hours):
        spike = 40 if random.random() < 0.01 else 0
        yield 100 + 20 * math.sin(hour * math.tau / 24) + random.gauss(0, 3) + spike


forecaster = Forecaster()
errors = []
for hour, load in enumerate(meter(6840), 1):
    if hour > 48:
        expected, spread = forecaster.predict()
        errors.append(abs(load - expected) / spread)
    forecaster.observe(load)
    if hour % 360 == 0:
        print(f"day {hour // 24}: scaled error {statistics.fmean(errors[-360:]):.3f}")
