import argparse

import torch
from torch import nn

N_MOVIES = 500


class Factoriser(nn.Module):
    def __init__(self, n_users, dim=32):
        super().__init__()
        self.users = nn.Embedding(n_users, dim)  # blame
        self.movies = nn.Embedding(N_MOVIES, dim)

    def forward(self, user, movie):
        return (self.users(user) * self.movies(movie)).mean(-1) + 3.0


def make_ratings(n):
    n_users = n // 10
    return (
        n_users,
        torch.randint(n_users, (n,)),
        torch.randint(N_MOVIES, (n,)),
        torch.randint(1, 6, (n,)).float(),
    )


def train(model, user, movie, stars, steps):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)  # blame
    for _ in range(steps):
        i = torch.randint(len(stars), (256,))
        loss = nn.functional.mse_loss(model(user[i], movie[i]), stars[i])
        optimizer.zero_grad()
        loss.backward()  # blame
        optimizer.step()  # blame
    return loss.item()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=200000, help="number of ratings")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(5)
    n_users, user, movie, stars = make_ratings(args.size)
    print("mse", train(Factoriser(n_users), user, movie, stars, steps=30))


if __name__ == "__main__":
    main()
