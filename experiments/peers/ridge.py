"""One untuned run of scikit-learn's RidgeClassifier on a Vine file."""

import sys

import h5py
from sklearn.linear_model import RidgeClassifier

with h5py.File(sys.argv[1]) as file:
    RidgeClassifier().fit(file["X_train"][()], file["y_train"][()])
