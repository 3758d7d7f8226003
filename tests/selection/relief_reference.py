"""Relief-F and RReliefF straight from their formulas, one pair of rows at a time."""

import numpy as np


def diffs_from(row, X, categorical):
    """Return the difference in each column between one row and every row."""
    result = np.zeros(X.shape)
    for j, column in enumerate(X.T):
        distinct = np.unique(column[~np.isnan(column)])
        if len(distinct) < 2:
            continue
        missing = np.isnan(column) | np.isnan(column[row])
        if categorical[j]:
            result[:, j] = np.where(missing, 1 - 1 / len(distinct), column != column[row])
        else:
            scaled = (column - distinct[0]) / np.ptp(distinct)
            known = np.fmax(scaled, scaled[row])
            farthest = np.nan_to_num(np.maximum(known, 1 - known), nan=1)
            result[:, j] = np.where(missing, farthest, abs(scaled - scaled[row]))
    return result


def shares_of_nearest(distances, k):
    """Return each row's share among the k nearest. Rows that tie for the last places split them."""
    k = min(k, len(distances))
    kth = np.sort(distances)[k - 1]
    nearer, tied = distances < kth - 1e-10, abs(distances - kth) <= 1e-10
    return (nearer + tied * (k - nearer.sum()) / tied.sum()) / k


def shares_as_in_weka(distances, k):
    """Go through the rows in order, and let a nearer one replace the first of the farthest."""
    kept = list(range(min(k, len(distances))))
    for row in range(k, len(distances)):
        farthest = np.argmax(distances[kept])
        if distances[row] < distances[kept[farthest]]:
            kept[farthest] = row
    return np.isin(np.arange(len(distances)), kept) / len(kept)


def relieff(X, y, categorical, k=10, power=1, by_share=False, share=shares_of_nearest):
    weights = np.zeros(X.shape[1])
    for row in range(len(X)):
        diffs = diffs_from(row, X, categorical)
        for label in np.unique(y):
            others = diffs[(y == label) & (np.arange(len(X)) != row)]
            if len(others) == 0:
                continue
            mean_diff = share(others.sum(axis=1), k) @ others**power
            if label == y[row]:
                weights -= mean_diff
            else:
                weights += mean_diff * np.mean(y == label) / (by_share or np.mean(y != y[row]))
    return weights / len(X)


def rrelieff(X, y, categorical, k=10, power=1, share=shares_of_nearest):
    target_differs = column_differs = both_differ = 0
    for row in range(len(X)):
        others = np.arange(len(X)) != row
        diffs = diffs_from(row, X, categorical)[others]
        gaps = (abs(y[others] - y[row]) / np.ptp(y)) ** power
        shares = share(diffs.sum(axis=1), k)
        target_differs += shares @ gaps
        column_differs += shares @ diffs**power
        both_differ += (shares * gaps) @ diffs**power
    return both_differ / target_differs - (column_differs - both_differ) / (len(X) - target_differs)
