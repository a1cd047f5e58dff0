"""Goes from a code's two check matrices to a threshold plot, which it saves as threshold.png."""

import matplotlib.pyplot as plt
import numpy as np

from qbaton import codes, collect

ps, axes = np.linspace(0.05, 0.15, 11), plt.subplot(xlabel="p", ylabel="logical error rate")
for d in 4, 6, 8:  # The toric codes of these distances. Put your own hx and hz here.
    i, h = np.eye(d), np.eye(d) + np.roll(np.eye(d), 1, axis=1)
    hx, hz = np.c_[np.kron(h, i), np.kron(i, h.T)], np.c_[np.kron(i, h), np.kron(h.T, i)]
    stats = collect(map(codes.CssCode(hx, hz).code_capacity, ps), max_shots=3000, preset="auto")
    axes.semilogy(ps, [each.errors / each.shots for each in stats], "o-", label=f"d = {d}")
axes.legend().figure.savefig("threshold.png", bbox_inches="tight")
