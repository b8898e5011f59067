import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import cross_val_score

from skmodular import ARTMAPClassifier
from skmodular.datasets import make_circle_in_square


def textbook(**params):
    return ARTMAPClassifier(
        **{"n_voters": 1, "choice": 0.001, "bounds": (0, 1)} | params
    )


def by_choice(coded, weights, choice):
    return sorted(
        range(len(weights)),
        key=lambda j: (
            -np.minimum(coded, weights[j]).sum() / (choice + weights[j].sum())
        ),
    )


def textbook_pass(X, y, baseline, choice):
    weights, classes = [], []
    for coded, label in zip(np.hstack([X, 1 - X]), y, strict=True):
        vigilance = baseline
        for j in by_choice(coded, weights, choice):
            match = np.minimum(coded, weights[j]).sum() / coded.sum()
            if match >= vigilance and classes[j] == label:
                weights[j] = np.minimum(coded, weights[j])
                break
            if match >= vigilance:
                vigilance = match + 1e-10
        else:
            weights.append(coded)
            classes.append(label)
    return np.array(weights), classes


@given(
    st.integers(0, 999),
    st.sampled_from([2, 6, 300]),
    st.floats(0, 0.9),
    st.sampled_from([1e-3, 3]),
)
def test_a_pass_is_the_textbook_match_tracking(seed, width, vigilance, choice):
    rng = np.random.default_rng(seed)
    X, y, new = (
        rng.random((100, width)),
        rng.integers(3, size=100),
        rng.uniform(-1, 2, (20, width)),
    )
    model = textbook(vigilance=vigilance, choice=choice).fit(X, y)
    weights, classes = textbook_pass(X, y, vigilance, choice)
    assert_array_equal(model.box_classes_[0], classes)
    assert_allclose(model.boxes_[0][:, 0], weights[:, :width])
    winners = [
        by_choice(coded, weights, choice)[0] for coded in np.hstack([new, 1 - new])
    ]
    assert_array_equal(model.predict(new), np.take(classes, winners))
    matches = (
        np.minimum(np.hstack([new, 1 - new])[:, None], weights).sum(axis=2) / width
    )
    assert_allclose(
        model.transform(new)[:, 1], matches[:, np.equal(classes, 1)].max(axis=1)
    )


def test_circle_in_the_square_is_within_carpenters_spread():
    test = make_circle_in_square(5000, random_state=99)
    data = [make_circle_in_square(1000, seed) for seed in range(10)]
    models = [textbook().fit(*rows) for rows in data]
    single = np.mean([model.score(*test) for model in models])
    assert 0.859 < single < 0.934
    assert 15 < np.mean([model.n_categories_ for model in models]) < 30
    assert (
        np.mean(
            [
                textbook(n_voters=5, random_state=0).fit(*rows).score(*test)
                for rows in data
            ]
        )
        > single + 0.01
    )


def test_passes_go_on_until_every_training_row_is_right():
    X, y = make_circle_in_square(1000, random_state=0)
    assert textbook().fit(X, y).score(X, y) < 1
    assert textbook(n_passes=50).fit(X, y).score(X, y) == 1


def test_rows_that_repeat_with_other_labels_open_nothing_more(rng):
    X, model = np.tile(rng.random((20, 3)), (4, 1)), textbook()
    sizes = [
        model.partial_fit(X, rng.integers(2, size=80)).n_categories_[0]
        for _ in range(200)
    ]
    assert sizes[-1] == sizes[100]
    model = textbook().fit([[0.2]] * 4 + [[0.9]], ["a", "b", "b", "b", "c"])
    assert model.predict([[0.2]]) == "b"
    assert_allclose(model.predict_proba([[0.2]]), [[0.25, 0.75, 0]], atol=0.03)


def test_new_classes_join_a_stream_and_old_boxes_stay():
    X, y = load_digits(return_X_y=True)
    names = np.array(list("zyxwvutsrq"))[y]
    model = ARTMAPClassifier(bounds=(0, 16), random_state=0).partial_fit(
        X[y < 5], names[y < 5]
    )
    boxes, classes = model.boxes_[0], model.box_classes_[0]
    model.partial_fit(X[y >= 5], names[y >= 5], classes=["a"])
    assert_array_equal(model.boxes_[0][: len(boxes)], boxes)
    assert_array_equal(model.box_classes_[0][: len(boxes)], classes)
    assert list(model.classes_) == list("aqrstuvwxyz")
    assert model.score(X, names) > 0.95
    assert not model.predict_proba(X)[:, 0].any()


def test_rows_sorted_by_class_are_learned_and_threads_change_nothing():
    X, y = load_iris(return_X_y=True)
    assert cross_val_score(ARTMAPClassifier(random_state=0), X, y).mean() > 0.93
    serial, threaded = (
        ARTMAPClassifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    assert_array_equal(serial.predict_proba(X), threaded.predict_proba(X))


def test_too_many_categories_lose_nothing(rng):
    model = textbook(max_categories=5).fit([[0.1], [0.9]], [0, 1])
    with pytest.raises(ValueError, match=r"vigilance=0 .*max_categories=5"):
        model.partial_fit(rng.random((100, 1)), rng.integers(3, size=100))
    assert (list(model.classes_), list(model.n_categories_)) == ([0, 1], [2])
