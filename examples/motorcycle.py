"""Fits a mixture of experts to Silverman's motorcycle data, whose noise changes with time.

    python examples/motorcycle.py mcycle.csv motorcycle.png

The data is `mcycle` of R's MASS package, as a CSV file with the columns `times` and `accel`.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

from fastdbm.mixture import MixtureOfExperts

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data")
parser.add_argument("picture")
args = parser.parse_args()

table = np.genfromtxt(args.data, delimiter=",", names=True, encoding="utf-8-sig")
X, y = table["times"][:, None], table["accel"]
models = [MixtureOfExperts(count, random_state=0).fit(X, y) for count in range(1, 7)]
model = min(models, key=lambda model: model.bic(X, y))
print(f"BIC chooses {model.n_components} experts; R² is {model.score(X, y):.2f}")

times = np.linspace(X.min(), X.max(), 400)
mean, spread = model.predict(times[:, None], return_std=True)
gate, owners = model.expert_proba(times[:, None]), model.expert_proba(X, y).argmax(axis=1)

figure = Figure(figsize=(7, 4.6), layout="constrained")
top, bottom = figure.subplots(2, sharex=True, height_ratios=[4, 1])
top.fill_between(times, mean - 2 * spread, mean + 2 * spread, color="0.9", label="± 2 sd")
top.plot(times, mean, color="black", label="mean")
for expert in range(model.n_components):
    top.plot(X[owners == expert], y[owners == expert], ".", color=f"C{expert}")
    bottom.plot(times, gate[:, expert], color=f"C{expert}")
top.set(ylabel="acceleration of the head, g")
top.legend(frameon=False, loc="lower right")
bottom.set(xlabel="time after impact, ms", ylabel="gate")
figure.savefig(args.picture, dpi=100)
