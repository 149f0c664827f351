import numpy as np

rng = np.random.default_rng(2)
SIZE = 12
MOVES = [(0, 1), (1, 0), (0, -1), (-1, 0)]
texture = rng.random((SIZE * 8, SIZE * 8), dtype=np.float32)


class Episode:
    horizon = 40

    def __init__(self):
        self.cell = (0, 0)
        self.reward = 0.0
        self.frames = []

    def step(self, action):
        self.cell = tuple(int(v) for v in np.clip(np.add(self.cell, MOVES[action]), 0, SIZE - 1))
        reward = (sum(self.cell) - 2 * SIZE) / 100
        self.reward += reward
        self.frames.append(self.render())
        return reward

    def render(self):
        rows, columns = np.indices(texture.shape) / 8
        light = np.exp(-np.hypot(rows - self.cell[0], columns - self.cell[1]) / 3)
        return (255 * texture * light).astype(np.uint8)


values = np.zeros((SIZE, SIZE, 4))
best = -np.inf
for number in range(450):
    episode = Episode()
    for _ in range(episode.horizon):
        state = episode.cell
        action = rng.integers(4) if rng.random() < 0.1 else values[state].argmax()
        reward = episode.step(action)
        values[state][action] += 0.3 * (
            reward + 0.9 * values[episode.cell].max() - values[state][action]
        )
    if episode.reward > best:
        best = episode.reward
        np.save("best_episode.npy", np.stack(episode.frames[-episode.horizon :]))
    if number % 25 == 24:
        print(f"episode {number}: best return {best:.2f}")
