"""BARGAIN on a student's guesses: `python with_bargain.py TRIALS.npz`. It prints each trial's calls and mistakes."""

import json
import sys

import numpy as np
from BARGAIN import BARGAIN_A
from BARGAIN.models.AbstractModels import Oracle, Proxy


class Student(Proxy):
    def __init__(self, guesses, chances):
        super().__init__(verbose=False)
        self.guesses, self.chances = guesses, chances

    def get_preds_and_scores(self, rows, _):
        return self.guesses[rows], self.chances[rows]


class Gold(Oracle):
    def __init__(self, labels):
        super().__init__(verbose=False, max_workers=1)
        self.labels = labels

    def oracle_func(self, row, guess):
        return self.labels[row] == guess, self.labels[row]


with np.load(sys.argv[1]) as trials:
    target, risk = float(trials["target"]), float(trials["risk"])
    for seed, (labels, guesses, chances) in enumerate(
        zip(trials["labels"], trials["guesses"], trials["chances"], strict=True)
    ):
        bargain = BARGAIN_A(Student(guesses, chances), Gold(labels), target, risk, verbose=False, seed=seed)
        output, asked = bargain.process(list(range(len(labels))), return_oracle_usage=True)
        print(json.dumps([int(sum(asked)), int((np.array(output) != labels).sum())]))
