import argparse
import json
import random
import tempfile
from pathlib import Path


def make_questions(n):
    rng = random.Random(50)
    return [{"id": f"q{i}", "a": rng.randint(2, 99), "b": rng.randint(2, 99)} for i in range(n)]


def answer(question):
    guess = round(question["a"], -1) * question["b"]
    return {
        "prompt": "What is {a} times {b}?".format(**question),
        "guess": guess,
        "correct": guess == question["a"] * question["b"],
    }


def save(results, path):
    with open(path, "w") as handle:
        json.dump(results, handle, indent=2)


def grade(questions, path):
    results = {}
    for question in questions:
        results[question["id"]] = answer(question)
        with open(path.with_suffix(".jsonl"), "a") as journal:
            journal.write(json.dumps({question["id"]: results[question["id"]]}) + "\n")
    save(results, path)
    return sum(r["correct"] for r in results.values()) / len(results)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=150)
    questions = make_questions(parser.parse_args().size)
    with tempfile.TemporaryDirectory() as out:
        accuracy = grade(questions, Path(out) / "results.json")
    print(f"accuracy {accuracy:.1%}")


if __name__ == "__main__":
    main()
