from fractions import Fraction

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from oddstar.metric.growing.histograms import count_roots, new_histograms
from oddstar.metric.growing.pretext import make_pretext, spectra_of
from oddstar.metric.growing.tree import draw_features, grow_tree


def sorted_split(values, is_real, weight):
    """The slow, obvious splitter: the fall in Gini impurity and the threshold of one bin's best split."""
    order = np.argsort(values)
    values, left, real_left = values[order], weight[order].cumsum(), (weight * is_real)[order].cumsum()
    total, real = left[-1], real_left[-1]
    cuts = np.flatnonzero(values[:-1] < values[1:])
    if not len(cuts):
        return -1, None

    def impurity(real, total, divide=np.divide):
        return divide(real * (total - real), total)

    after = impurity(real_left[cuts], left[cuts]) + impurity(real - real_left[cuts], total - left[cuts])
    gain, cut = max(
        (
            impurity(int(real), int(total), Fraction)
            - impurity(int(real_left[cut]), int(left[cut]), Fraction)
            - impurity(int(real - real_left[cut]), int(total - left[cut]), Fraction),
            -cut,
        )
        for cut in cuts[after <= after.min() + 1e-6]
    )
    return gain, (float(values[-cut]) + float(values[1 - cut])) / 2


def bootstrap(rows, seed):
    return np.bincount(np.random.default_rng(seed).integers(rows, size=rows), minlength=rows).astype(np.uint8)


def all_flux(pretext):
    """(bins, rows) real and fake."""
    return spectra_of(pretext, np.arange(pretext.order.shape[1])).T


def grow(pretext, weight, tried, min_split, seed, spare=3):
    root = count_roots(pretext, np.stack([weight[::-1], weight]))[1]
    return grow_tree(pretext, weight, root, new_histograms(pretext, spare), tried, min_split, np.uint64(seed))


@pytest.mark.parametrize("decimals", [7, 2], ids=["smooth", "many ties"])
@pytest.mark.parametrize("seed", [0, 1])
def test_every_split_is_the_one_that_sorting_finds(flux, decimals, seed):
    check_splits(make_pretext((flux - seed).round(decimals), 1000, seed), 20, 10, seed)


def test_splits_are_right_for_more_rows_than_sixteen_bits_can_count(flux):
    real = np.tile(flux[:, 40:43], (35, 1)).round(2)
    real[:68_000, 0] = 1
    check_splits(make_pretext(real, 20_000, 0), 3, 3000, 0)


def check_splits(pretext, tried, min_split, seed):
    flux = all_flux(pretext)
    weight = bootstrap(flux.shape[1], seed)
    tree = grow(pretext, weight, tried, min_split, seed)
    assert len(tree.feature) > 20
    features = np.arange(len(flux), dtype=np.uint32)
    members = {0: np.flatnonzero(weight)}
    for split, (feature, threshold) in enumerate(zip(tree.feature, tree.threshold, strict=True)):
        rows = members.pop(split)
        assert len(rows) >= min_split
        assert 0 < np.mean(rows < pretext.real) < 1
        draw_features(features, 0, tried, np.uint64(seed), split)
        options = [
            sorted_split(flux[f, rows], rows < pretext.real, weight[rows].astype(int))
            for f in features[:tried]
        ]
        best = max(range(tried), key=lambda i, options=options: options[i][0])
        assert feature == features[best]
        assert threshold == pytest.approx(options[best][1], abs=2e-7)
        left = flux[feature, rows] <= threshold
        members.update(zip(tree.children[split], (rows[left], rows[~left]), strict=True))
    for leaf, rows in members.items():
        share = np.average(rows < pretext.real, weights=weight[rows])
        assert tree.real_share[~leaf] == pytest.approx(share)
        assert len(rows) < min_split or share in (0, 1)


def test_the_first_split_is_scikit_learns_when_all_bins_are_tried(flux):
    pretext, weight = make_pretext(flux, 1000, 5), bootstrap(3000, 5)
    tree = grow(pretext, weight, flux.shape[1], 30, 0)
    theirs = (
        DecisionTreeClassifier(max_depth=1).fit(all_flux(pretext).T, np.arange(3000) < 2000, weight).tree_
    )
    assert tree.feature[0] == theirs.feature[0]
    assert tree.threshold[0] == pytest.approx(theirs.threshold[0], abs=2e-7)


def test_a_tree_is_the_same_however_many_histograms_it_can_put_aside(flux):
    pretext, weight = make_pretext(flux, 8000, 0), bootstrap(10_000, 0)
    without, *others = (grow(pretext, weight, 20, 10, 0, spare) for spare in (0, 1, 16))
    np.testing.assert_equal(others, [without, without])


def test_constant_bins_do_not_end_a_tree(flux):
    real = np.ones((500, 40), np.float32)
    real[:, [3, 30]] = flux[:500, 40:42]
    tree = grow(make_pretext(real, 250, 0), bootstrap(750, 0), 1, 30, 0)
    assert set(tree.feature) == {3, 30}


def test_fakes_keep_each_bins_values_and_lose_the_correlations():
    real = (np.arange(1000) + np.array([[0], [5000]])).astype(np.float32)
    fakes = all_flux(make_pretext(real.T, 4000, 0))[:, 1000:]
    assert all(np.isin(fake, values).all() for fake, values in zip(fakes, real, strict=True))
    assert fakes.mean(axis=1) == pytest.approx(real.mean(axis=1), abs=15)
    assert abs(np.corrcoef(fakes)[0, 1]) < 0.05
