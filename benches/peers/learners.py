"""Times scikit-learn on the work of benches/peer_learners.rs. Prints task,peer,seconds,AUC.

usage: learners.py GUSTO.csv
"""

import sys
import time

import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC


def main(path: str) -> None:
    gusto = pd.read_csv(path)
    x = scale(pd.get_dummies(gusto.iloc[:, 3:], drop_first=True).to_numpy(float))
    y = gusto.day30.to_numpy()
    svm = CalibratedClassifierCV(LinearSVC(C=0.1, class_weight="balanced"), ensemble=False)
    tasks = [
        ("linear_svm_3051_rows", svm, slice(1, None, 10)),
        ("knn_123_neighbours", KNeighborsClassifier(123, n_jobs=2), slice(1, None, 2)),
    ]
    for task, learner, training in tasks:
        start = time.perf_counter()
        risks = learner.fit(x[training], y[training]).predict_proba(x[::2])[:, 1]
        seconds = time.perf_counter() - start
        print(f"{task},scikit-learn,{seconds:.4f},{roc_auc_score(y[::2], risks):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
