"""cleanlab as its tutorials use it. As a program: python -m benchmarks.peers TRAIN.csv TRUSTED.csv OUT.csv"""

import sys

import numpy as np
import pandas as pd


def cleanlab_scores(x, labels, model):
    """Label quality from 5-fold out-of-fold probabilities: low is suspect."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold, cross_val_predict

    estimator = (
        HistGradientBoostingClassifier(random_state=0) if model == "boosting" else LogisticRegression(max_iter=1000)
    )
    labels = np.unique(labels, return_inverse=True)[1]
    probabilities = cross_val_predict(
        estimator, x, labels, cv=KFold(5, shuffle=True, random_state=0), method="predict_proba"
    )
    return get_label_quality_scores(labels, probabilities)


if __name__ == "__main__":
    train = pd.read_csv(sys.argv[1])
    both = pd.concat([train, pd.read_csv(sys.argv[2])])
    quality = cleanlab_scores(pd.get_dummies(both.drop(columns="label")).to_numpy(float), both["label"], "boosting")
    train[["label"]].assign(quality=quality[: len(train)]).sort_values("quality").to_csv(sys.argv[3], index_label="row")
