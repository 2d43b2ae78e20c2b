"""What Xie and Hu (2017) report: test accuracy on SNLI in percent, and the settings behind it."""

from math import nan

FULL = "biEmb-biWay"
DROPOUTS = (0.3, 0.4, 0.5)
SEEDS = 5
HIDDEN = 300
BATCH_SIZE = 128
LEARNING_RATE = 0.001
PAIRS = "549,367 / 9,842 / 9,824"
TRAIN_PAIRS = 549_367
TEST_LABELS = {"entailment": 3368, "contradiction": 3237, "neutral": 3219}
"""These counts tell SNLI's test split, in whatever file it comes."""
VECTORS = {"glove": "glove.840B.300d", "word2vec": "word2vec-google-news-300"}

TABLE_2 = {  # k, accuracy
    "separate": (100, 77.8),
    "sequential": (100, 80.9),
    "attention": (100, 82.3),
    "word-by-word": (100, 83.3),
    "mlstm": (300, 84.2),
    FULL: (300, 85.0),
}

TABLE_3 = {  # per dropout: the mean of five runs, their ensemble
    "base": {0.3: (82.45, 83.65), 0.4: (82.07, 83.09), 0.5: (81.68, 82.37)},
    "biEmb": {0.3: (82.50, 83.92), 0.4: (82.56, 83.57), 0.5: (82.18, 83.05)},
    "biWay": {0.3: (82.93, 84.78), 0.4: (83.05, 84.23), 0.5: (82.77, 83.89)},
    FULL: {0.3: (83.26, 84.98), 0.4: (83.31, 84.74), 0.5: (83.44, 84.43)},
}


def accuracies(model: str, dropout: float) -> tuple[float, float]:
    """The paper's figures for single models and for their ensemble. NaN where it has none."""
    if model in TABLE_3:
        return TABLE_3[model].get(dropout, (nan, nan))
    return TABLE_2[model][1] if model in TABLE_2 else nan, nan
